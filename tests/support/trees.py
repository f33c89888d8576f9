"""Folders to compare, and real git."""

import os
import subprocess

GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


def git(folder, *words, given=b""):
    who = ("-c", "user.name=robin", "-c", "user.email=robin@example.org")
    env = os.environ | GIT_SETTINGS
    ran = subprocess.run(
        ["git", *who, *words], cwd=folder, input=given, capture_output=True, env=env
    )
    assert ran.returncode == 0, (ran.stderr, given[:2000])
    return os.fsdecode(ran.stdout).strip()


def commit_all(folder):
    for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start", "--allow-empty")):
        git(folder, *words)


def tree(folder, folders=True):
    """By path: a link's target, a file's permissions and bytes, or None for a folder."""
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if ".git" in name.parts:
            continue
        if path.is_symlink():
            found[str(name)] = str(path.readlink())
        elif path.is_file():
            found[str(name)] = (path.stat().st_mode & 0o777, path.read_bytes())
        elif folders:
            found[str(name)] = None
    return found
