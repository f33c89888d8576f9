"""Whose change it is, and what a revert leaves alone."""

import pytest
from trees import commit_all, tree

from toedac.domain.checkpoint import CheckpointLimits
from toedac.storage.blobs import digest


def test_the_owners_edits_between_sessions_are_not_the_tasks(bench):
    bench.sh("seq 20 > both; seq 3 > clash; echo a > restored; echo a > mine")
    bench.task("sed -i 1s/.*/task/ both clash; rm restored; touch dropped")
    bench.sh("sed -i 10s/.*/owner/ both; sed -i 1s/.*/owner/ clash; echo b >> mine; touch new")
    bench.sh("echo a > restored; rm dropped")
    bench.task("echo later >> both; echo later >> clash")
    assert bench.names() == {"changed": ("both", "clash")}
    patch = bench.patch()
    assert list(patch.left_out) == ["clash"] and "+owner" not in patch.patch
    assert "+task" in patch.patch and patch.patch.count("+later") == 2

    assert list(bench.revert().refused) == ["clash"]
    bench.sh("seq 20 | sed 10s/.*/owner/ | cmp - both; grep -q later clash; grep -q b mine; rm new")
    assert bench.revert().unchanged == ["both"]


@pytest.mark.parametrize(
    ("since", "why"),
    [
        ("echo mine > d/f", "it has changed since"),
        ("chmod +x d/f", "it has changed since"),
        ("rm d/f", "it has changed since"),
        ("mv d ../out; ln -s ../out d", "d is no longer a folder"),
        ("mv d/f ../out; ln -s ../../out d/f", "it has changed since"),
    ],
)
def test_a_file_that_has_changed_since_is_refused_and_the_rest_goes_back(bench, since, why):
    bench.sh("mkdir d; echo old > d/f")
    bench.task("echo new > d/f; touch added")
    bench.sh(since)
    expected = tree(bench.folder.parent)
    assert bench.revert().refused == {"d/f": why}
    del expected["part/added"]
    assert tree(bench.folder.parent) == expected


def test_what_is_not_stored_is_named_and_comes_from_git_if_that_has_it(bench):
    bench.limits = CheckpointLimits(file_mb=0.001)
    bench.sh("echo not-a-real-secret > tracked; seq 999 > big; echo 1 > dirty.pem")
    commit_all(bench.folder.parent)
    bench.sh("echo 2 > dirty.pem; echo not-a-real-secret > loose; echo gone > purged; touch mode")
    bench.task("for f in tracked loose dirty.pem purged; do echo x >> $f; done; rm big")
    bench.task("seq 9999 > huge; chmod 600 mode")
    del bench.blobs[digest(b"gone\n")]
    patch = bench.patch()
    assert patch.content == b"" and len(patch.left_out) == 7
    assert "secret" in patch.left_out["tracked"] and "purged" in patch.left_out["purged"]
    done = bench.revert()
    assert sorted(done.reverted) == ["big", "huge", "mode", "tracked"]
    assert sorted(done.refused) == ["dirty.pem", "loose", "purged"]
    bench.sh('test "$(cat tracked)" = not-a-real-secret; seq 999 | cmp - big; grep -q real loose')


def test_with_checkpoints_off_files_are_named_and_git_restores_them(bench):
    bench.limits = CheckpointLimits(enabled=False)
    bench.sh("echo a > kept")
    commit_all(bench.folder.parent)
    before = tree(bench.folder)
    bench.task("rm kept; mkdir d; touch d/new")
    assert bench.names() == {"deleted": ("kept",), "added": ("d/new",)}
    assert not bench.revert().refused and tree(bench.folder) == before


def test_files_that_only_cease_to_be_ignored_are_not_the_tasks(bench):
    bench.sh("printf 'data/\\n*.log\\n' > .gitignore; mkdir -p data/empty; touch data/mine my.log")
    before = tree(bench.folder)
    bench.task("rm .gitignore; mkdir -p made/__pycache__; touch made/new.log made/__pycache__/x")
    assert bench.names() == {"deleted": (".gitignore",), "added": ("made/new.log",)}
    assert not bench.revert().refused and tree(bench.folder) == before


def test_a_folder_that_the_task_made_stays_if_the_owner_has_put_something_in_it(bench):
    bench.task("mkdir -p new/deep; touch new/deep/f")
    bench.sh("touch new/mine")
    bench.revert()
    assert list(tree(bench.folder)) == ["new", "new/mine"]
