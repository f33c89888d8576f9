import glob
import os
import random
from itertools import permutations

import pytest

from toedac.execution import gathering
from toedac.execution.gathering import gather_artifacts, gather_references
from toedac.execution.globbing import Globber
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets.vault import Vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Interrupted, Waiter
from toedac.storage.blobs import digest


def lay(folder, files=(), links=()):
    for name in (*files, *dict(links)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name in files:
        (folder / name).write_text(name)
    for name, target in dict(links).items():
        (folder / name).symlink_to(target)


def names(folder, pattern):
    return Globber(folder, lambda: None).names(pattern)


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path, {}, Vault((), {}), Spool(), Waiter(), digest)


def test_a_glob_matches_the_files_that_pythons_does_through_ordinary_links_too(tmp_path):
    files = ["a.log", ".b.log", "v2/a.log", "v2/.in/c.log", "v2/in/[d].txt", "shared/in/e.log"]
    links = {"latest": "v2", "v2/data": "../shared", "f.log": "a.log", "gone": "x", "o": "../out"}
    lay(work := tmp_path / "w[1]", files, links)
    lay(tmp_path, ["out/in/g.log"])
    parts = ["**", "**", "*", "*.log", ".*", "in", "latest", "v?", "[a-e].*", "data", ".", "a**"]
    chance, matched = random.Random(1), 0

    def files_among(found):
        return {name for name in found if (work / name).is_file() and name[-1] != "/"}

    for _ in range(600):
        start = chance.choice(["", "", "./", "v2/../", f"{glob.escape(str(work))}/"])
        pattern = start + "/".join(chance.choices(parts, k=chance.randint(1, 4)))
        pattern += chance.choice(["", "", "", "/"])
        theirs = glob.glob(pattern, root_dir=work, recursive=True)  # noqa: PTH207
        found = files_among(names(work, pattern))
        assert found == files_among(theirs), pattern
        matched += bool(found)
    assert matched > 100


def test_links_in_circles_give_each_file_once_by_its_own_name(tmp_path):
    links = {f"p/{a}/node_modules/{b}": f"../../{b}" for a, b in permutations("abcdefghijkl", 2)}
    lay(tmp_path, ["p/a/x.log", "p/l/y.log"], links | {"up": ".", "knot": "knot"})
    assert names(tmp_path, "**/*.log") == ["p/a/x.log", "p/l/y.log"]
    assert names(tmp_path, "p/a/**/*.log") == ["p/a/node_modules/l/y.log", "p/a/x.log"]
    assert "p/b/node_modules/a/x.log" in names(tmp_path, "**/node_modules/**/a/*.log")


def test_links_that_only_multiply_end_too(tmp_path):
    lay(tmp_path, ["30/x.log"], {f"{n}/{way}": f"../{n + 1}" for n in range(30) for way in "ab"})
    assert names(tmp_path, "**/*.log") == ["30/x.log"]


def test_a_long_glob_is_interrupted(tmp_path, shell):
    lay(tmp_path, links=dict.fromkeys("abcdefgh", "."))
    shell.watch.interrupt()
    with pytest.raises(Interrupted):
        shell.glob("*/" * 20 + "x")


def test_each_artifact_that_is_not_stored_whole_is_named(tmp_path, shell, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_ARTIFACTS", 3)
    monkeypatch.setattr(gathering, "MAX_ARTIFACT_BYTES", 2**20)
    lay(tmp_path, [*(f"o/{n}" for n in range(7)), "o/sub/x", "dist/x"], {"o/broken": "nowhere"})
    (tmp_path / "big").write_bytes(b"x" * 2**21)
    os.mkfifo(tmp_path / "o/pipe")
    made = gather_artifacts(["big", "o/*", "o/0", "a.pdf", "*.zip", "dist", "${NOT_SET}/x"], shell)
    assert [each.name for each in made.stored] == ["big", "o/0", "o/1"]
    assert made.omissions == (
        "1 artifact not stored (No such file or directory): o/broken",
        "1 artifact not stored (not a regular file): o/pipe",
        "2 artifacts not found: a.pdf, *.zip",
        "1 artifact not stored (a folder; FOLDER/** names its files): dist",
        "1 artifact not looked for (the variable NOT_SET is not set): ${NOT_SET}/x",
        "1 artifact too large, so only the head and tail are stored: big",
        "5 artifacts left out (an action stores at most 3): o/2, o/3, o/4, and 2 more",
    )


def test_a_missing_reference_is_an_error(shell):
    with pytest.raises(FileNotFoundError):
        gather_references(["https://example.org/spec", "spec.md"], shell)


def test_what_was_not_stored_is_in_the_history(project):
    project.write("docs/a.md")
    target = {"goal": "g", "criteria": [{"id": "ok", "run": "true"}], "references": ["docs"]}
    report = project.run({"id": "a", "run": "true", "artifacts": ["a.pdf"]}, target=target)
    folder = "1 reference not stored (a folder; FOLDER/** names its files): docs"
    assert report["omissions"] == [folder, "a: 1 artifact not found: a.pdf"]
    told = [line["summary"] for line in project.timeline(report["id"])]
    assert {f"1 criterion to prove: ok; {folder}", "passed; 1 artifact not found: a.pdf"} < {*told}
