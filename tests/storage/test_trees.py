import random

import pytest

from toedac.domain.checkpoint import Checkpoint
from toedac.domain.errors import Unreadable
from toedac.storage.blobs import digest
from toedac.storage.holdings import Holdings, read_checkpoint
from toedac.storage.trees import as_tree


def workspace(count):
    paths = sorted(f"src/größe{n % 37}/f{n}.py" for n in range(count))
    return Checkpoint(
        files={path: digest(path.encode()) for path in paths},
        stored=True,
        modes=dict.fromkeys(paths[::7], 0o755),
        links=dict.fromkeys(paths[1::50], "elsewhere"),
        left_out=dict.fromkeys(paths[2::50], "secret"),
        folders={path.rpartition("/")[0]: 0o755 for path in paths},
        guarded=dict.fromkeys(paths[3::500], ""),
        ignored=frozenset(f"{path}c" for path in paths[::9]),
    )


def store(checkpoint, blobs):
    root, parts = as_tree(checkpoint)
    blobs |= parts | {digest(root): root}
    return digest(root)


@pytest.mark.parametrize("count", [0, 20, 200, 5000])
def test_a_tree_gives_back_the_checkpoint_and_all_that_it_reaches(count):
    checkpoint, blobs = workspace(count), {}
    root = store(checkpoint, blobs)
    read = read_checkpoint(blobs.get, root)
    assert read.encode() == checkpoint.encode()
    holdings = Holdings(checkpoints={root: 3}, manifests={root: None})
    assert holdings.parts(blobs.get) == blobs.keys() - {root}
    assert holdings.files(blobs.get) == {key: (p, 3) for p, key in checkpoint.contents.items()}


def test_a_change_stores_only_the_way_to_it():
    checkpoint, blobs, dice = workspace(6000), {}, random.Random(1)
    store(checkpoint, blobs)
    whole = sum(map(len, blobs.values()))
    for path in dice.sample(sorted(checkpoint.contents.keys() - checkpoint.modes.keys()), 4):
        without = {key: value for key, value in checkpoint.files.items() if key != path}
        for files in (without, *(checkpoint.files | {p: "0" * 64} for p in (path, f"{path}2"))):
            after = {}
            store(checkpoint.model_copy(update={"files": files}), after)
            assert 0 < sum(len(after[key]) for key in after.keys() - blobs.keys()) < whole / 20


def test_a_tree_that_names_its_parts_over_and_over_is_read_once():
    blobs = {}
    key = store(workspace(3), blobs)
    for _ in range(2000):
        node = f'{{"files":{{}},"parts":["{key}","{key}"]}}'.encode()
        blobs[key := digest(node)] = node
    assert len(read_checkpoint(blobs.get, key).files) == 3
    with pytest.raises(Unreadable, match="not a checkpoint that this release can read"):
        read_checkpoint(lambda key: b'{"files":{},"newer":1}', key)
