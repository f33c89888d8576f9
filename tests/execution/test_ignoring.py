import os
import subprocess

import pytest

from toedac.domain.text import unpack_path
from toedac.execution.patterns import Patterns, compiled
from toedac.execution.secrets.vault import Vault
from toedac.execution.workspace import Workspace

ODD = ["a b", "new\nline", ":(top)x", "é", '"q"', "-o", os.fsdecode(b"\xff")]


def git(folder, *words):
    subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True)


def lay(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def walk(folder):
    return Workspace(folder, folder / "home", Vault((), {})).walk()


def kept(folder):
    return {p for p in map(unpack_path, walk(folder).manifest) if not p.endswith(".gitignore")}


@pytest.mark.parametrize("repository", [True, False])
@pytest.mark.parametrize(
    ("rules", "ignored", "others"),
    [
        ("*.sw[a-Z]\n*.log", ["a.swa", "a.log"], ["a.swp"]),
        ("private/\nbuild\\", ["private/a"], ["build"]),
        ("*.log\nlib/\n!app/lib/", ["app/lib/a.log", "lib/a"], ["app/lib/a"]),
        ("*\n!*/\n!*.c", ["a/b/c.o"], ["a/b/c.c"]),
        ("/*\n!/src", ["a", "b/c"], ["src/a/b"]),
        ("\ufeffv[[:digit:]]\r\nout/**\r\n!out/keep\r\n", ["v1", "out/a/b"], ["vx", "out/keep"]),
        ("*.log", [f"{name}/{name}.log" for name in ODD], [f"{name}/{name}" for name in ODD]),
    ],
)
def test_rules_mean_what_they_mean_to_git(tmp_path, repository, rules, ignored, others):
    lay(tmp_path, {".gitignore": rules, **dict.fromkeys(ignored + others, "")})
    if repository:
        git(tmp_path, "init")
    assert kept(tmp_path) == set(others)


def test_every_source_of_rules_counts_and_a_tracked_file_is_kept(tmp_path):
    git(tmp_path, "init")
    names = ["a.top", "a.excluded", "a.global", "out/tracked", "out/other", "logs/a.top", "plain"]
    lay(tmp_path, {".gitignore": "*.top\nout/", ".git/info/exclude": "*.excluded", "g": "*.global"})
    lay(tmp_path / "svc", dict.fromkeys(names, "") | {"tmp/out/a": ""})
    git(tmp_path, "config", "core.excludesFile", tmp_path / "g")
    git(tmp_path, "add", "-f", "svc/out/tracked")
    assert kept(tmp_path / "svc") == {"out/tracked", "plain"}
    assert set(walk(tmp_path / "svc").folders) == {"out", "logs", "tmp"}


@pytest.mark.parametrize("submodule", [True, False])
def test_a_repository_within_has_its_own_rules(tmp_path, submodule):
    lay(tmp_path, {".gitignore": "*.a", "in/x.a": "", "in/x.b": "", "x.a": "", "x.b": ""})
    git(tmp_path, "init")
    git(tmp_path / "in", "init")
    lay(tmp_path, {"in/.git/info/exclude": "*.b"})
    if submodule:
        git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},in")
    assert kept(tmp_path) == {"in/x.a", "x.b"}


@pytest.mark.parametrize("rule", ["scratch/", "*", "/scratch/**", "scratch/ws/*"])
def test_a_workspace_that_is_ignored_as_a_whole_keeps_its_files(tmp_path, rule):
    git(tmp_path, "init")
    lay(tmp_path, {".gitignore": f"{rule}\n*.key", "scratch/ws/a": "", "scratch/ws/a.key": ""})
    assert kept(tmp_path / "scratch/ws") == {"a"}


@pytest.mark.parametrize("fault", ["missing", "refusing"])
def test_without_gits_word_the_files_are_read_and_that_is_said(tmp_path, monkeypatch, fault):
    git(tmp_path, "init")
    lay(tmp_path, {".gitignore": "/svc/a", ".git/info/exclude": "b"})
    lay(tmp_path / "svc", dict.fromkeys("abc", ""))
    if fault == "missing":
        monkeypatch.setenv("PATH", "")
    else:
        lay(tmp_path, {".git/config": "[core]\nrepositoryformatversion = 99"})
    assert kept(tmp_path / "svc") == {"c"}
    assert "git cannot say" in walk(tmp_path / "svc").doubts[0]


def test_nothing_that_the_workspace_holds_is_run(tmp_path, monkeypatch):
    git(tmp_path, "init")
    lay(tmp_path, {"bin/git": f"#!/bin/sh\ntouch {tmp_path}/ran", "out/a": "", ".gitignore": "out"})
    (tmp_path / "bin/git").chmod(0o755)
    git(tmp_path, "add", "bin")
    git(tmp_path, "config", "core.fsmonitor", tmp_path / "bin/git")
    git(tmp_path, "config", "core.worktree", tmp_path / "out")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:bin:{os.environ['PATH']}")
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    assert (kept(tmp_path), walk(tmp_path).doubts) == ({"bin/git"}, [])
    assert not (tmp_path / "ran").exists()


def test_a_malformed_pattern_matches_nothing_and_spoils_no_other():
    patterns = Patterns(["build\\", "!", "*.sw[a-Z]", "[z-a", "tests/"])
    assert [patterns.match(name) for name in ("build", "a.swa", "tests/a")] == [False, True, True]
    assert compiled("build\\") is None


def test_a_huge_ignore_file_is_named_and_not_read(tmp_path):
    lay(tmp_path, {".gitignore": "a\n", "a": ""})
    os.truncate(tmp_path / ".gitignore", 5 * 2**20)
    [doubt] = walk(tmp_path).doubts
    assert ".gitignore is 5,242,880 bytes" in doubt and kept(tmp_path) == {"a"}
