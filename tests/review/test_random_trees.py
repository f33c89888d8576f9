"""Seeded changes to seeded trees: real git applies the patch both ways, and a revert undoes it."""

import os
import random
import shutil

import pytest
from trees import git, tree

from toedac.projections.changes.textdiff import merged

NAMES = ("a", "b", "with blank", "q\"uo'te", "back\\slash", "连接.txt", "tab\tand\nline", "-x ")
NAMES += (os.fsdecode(b"caf\xe9"),)
LINES = (
    b"one\n",
    b"two\r\n",
    b"\n",
    b"-- a\n",
    b"++ b\n",
    b"\\ No\n",
    b"\xe9\x1b[2J\n",
    b"a\rb\x0c \n",
)


def content(draw, old=b""):
    if draw.random() < 0.15:
        return draw.choice((b"", b"\0" + draw.randbytes(draw.randrange(200))))
    lines = old.split(b"\n") if old and draw.random() < 0.8 else []
    lines = [line + b"\n" for line in lines] or [b"%d\n" % n for n in range(draw.randrange(40))]
    for _ in range(draw.randrange(1, 5)):
        place = draw.randrange(len(lines) + 1)
        lines[place : place + draw.randrange(3)] = draw.choices(LINES, k=draw.randrange(3))
    return b"".join(lines).removesuffix(draw.choice((b"", b"\n")))


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def disturb(folder, draw, times):
    for _ in range(times):
        path, kind = folder, draw.random()
        for name in draw.choices(NAMES, k=draw.choice((1, 1, 2, 3))):
            if path.is_symlink() or not path.is_dir():
                remove(path)
                path.mkdir()
            path /= name
        old = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
        remove(path)
        if kind < 0.12:
            path.symlink_to(draw.choice(("stays", "../stays", "q\"uo'te d", "../nothing")))
        elif kind < 0.85:
            path.write_bytes(old if kind < 0.25 else content(draw, old))
            path.chmod(draw.choice((0o644, 0o644, 0o755)))


@pytest.mark.parametrize("seed", range(int(os.environ.get("TREES", "20"))))
def test_the_patch_applies_both_ways_and_a_revert_restores_the_tree(bench, seed):
    draw, folder = random.Random(seed), bench.folder
    git(folder.parent, "init", "-q")
    (folder / "stays").touch()
    disturb(folder, draw, 25)
    before, files_before = tree(folder), tree(folder, folders=False)
    for _ in range(1 + seed % 2):
        with bench.session():
            disturb(folder, draw, 12)
    after, files_after, patch = tree(folder), tree(folder, folders=False), bench.patch("part/")
    assert patch.content and not patch.left_out

    planned = bench.revert(dry_run=True)
    assert tree(folder) == after
    done = bench.revert()
    assert tree(folder) == before
    assert (done.reverted, done.refused) == (planned.reverted, planned.refused) and done.reverted
    assert not bench.revert().reverted and tree(folder) == before

    bench.sh("find . -type d -empty -delete")  # Git knows none, and writes no file over one.
    where = draw.choice((folder, folder.parent))
    git(where, "apply", given=patch.content)
    assert tree(folder, folders=False) == files_after
    git(where, "apply", "-R", given=patch.content)
    assert tree(folder, folders=False) == files_before


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("A b c d", "a b c D", "A b c D"),
        ("a b c d e", "b c d", "b c d e"),
        ("A b c d", "A b c D", "A b c D"),
        ("a B c d", "a X c d", None),
        ("a B c d", "a b C d", None),
        ("a b c d e", "a b c d f", None),
    ],
)
def test_edits_merge_unless_they_meet(ours, theirs, both):
    def lines(text):
        return text and "".join(f"{word}\n" for word in text.split()).encode()

    assert merged(lines("a b c d"), lines(ours), lines(theirs)) == lines(both)
