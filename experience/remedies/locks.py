"""Locks whose owner is gone. In doubt, a lock is alive."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.repository import is_tracked
from toedac.experience.remedies.scene import Scene, finder
from toedac.storage.files.checkouts import linked_worktrees
from toedac.storage.files.looking import text_of

_LOCK = re.compile(r"(?<![\w./-])[\w./-]{0,300}[./](?:pid|lock|lck)\b(?![./-]\w)")


@finder
def stale_index_lock(scene: Scene) -> Iterator[Values]:
    return _stale_git_locks(scene, index=True)


@finder
def stale_ref_lock(scene: Scene) -> Iterator[Values]:
    return _stale_git_locks(scene, index=False)


def _stale_git_locks(scene: Scene, index: bool) -> Iterator[Values]:
    """git closes a lock while it waits for an editor or a hook, so any git there may own it."""
    for name in scene.named("path")[:1]:
        for lock in scene.existing(f"{name.removesuffix('.lock')}.lock"):
            folder = next((above for above in lock.parents if above.name == ".git"), None)
            if folder and (lock.name == "index.lock") == index and _is_plain(lock):
                trees = (folder.parent, *linked_worktrees(folder))
                if not _in_use(lock, [tree.resolve() for tree in trees]):
                    yield {"lock": scene.spelt(lock)}


@finder
def lock_of_dead_process(scene: Scene) -> Iterator[Values]:
    """A file that holds nothing but a process's id, which no file of dependencies does."""
    for name in _LOCK.findall(scene.diagnosis.cause)[:2]:
        for lock in filter(_is_plain, scene.existing(name)):
            pid = text_of(lock).strip()
            gone = re.fullmatch(r"[1-9][0-9]{0,6}", pid) and not psutil.pid_exists(int(pid))
            if gone and not (scene.looks_at(lock) or is_tracked(lock) or _in_use(lock, [])):
                yield {"lock": scene.spelt(lock), "pid": pid}


def _is_plain(lock: Path) -> bool:
    """Of another user's lock, the owner's processes cannot be seen."""
    return lock.is_file() and not lock.is_symlink() and os.geteuid() in (0, lock.stat().st_uid)


def _in_use(lock: Path, trees: list[Path]) -> bool:
    """Whether a process has it open, or a git runs in one of these working trees."""
    real, owner = str(lock.resolve()), lock.stat().st_uid
    for process in psutil.process_iter(["name", "uids"]):
        is_git = bool(trees) and (process.info["name"] or "").startswith("git")
        try:
            if process.info["uids"] and owner not in process.info["uids"]:
                continue
            if is_git and _works_in(process, trees):
                return True
            if any(file.path == real for file in process.open_files()):
                return True
        except psutil.NoSuchProcess:
            continue
        except (psutil.AccessDenied, OSError):
            if is_git:
                return True
    return False


def _works_in(git: psutil.Process, trees: list[Path]) -> bool:
    words, folder = git.cmdline(), Path(git.cwd())
    if "fsmonitor--daemon" in words:
        return False
    named = [word.removeprefix("--git-dir=") for word in (*words, git.environ().get("GIT_DIR", ""))]
    places = (Path(os.path.normpath(folder / name)) for name in named)
    return any(place.is_relative_to(tree) for place in places for tree in trees)
