import pytest

from toedac.storage.files.checkouts import (
    common_folder,
    counterparts,
    git_folder,
    linked_worktrees,
    shared_by_worktree,
)


@pytest.mark.parametrize("relative", [False, True])
def test_a_worktree_and_its_repository_find_each_other(tmp_path, relative):
    main, topic = tmp_path / "main", tmp_path / "topic"
    own = main / ".git/worktrees/topic"
    own.mkdir(parents=True)
    topic.mkdir()
    (own / "commondir").write_text("../..\n")
    (own / "gitdir").write_text("../../../../topic/.git\n" if relative else f"{topic}/.git\n")
    (topic / ".git").write_text(f"gitdir: {'../main/.git/worktrees/topic' if relative else own}\n")
    assert common_folder(git_folder(main)) == shared_by_worktree(topic) == main / ".git"
    assert shared_by_worktree(main) is None
    assert [root.resolve() for root in linked_worktrees(main / ".git")] == [topic]
    assert counterparts(topic / "src") == [main / "src", topic / "src"]


@pytest.mark.parametrize("content", [b"", b"gitdir: nowhere\n", b"gitdir: a\0b\n", b"\xff" * 5000])
def test_a_damaged_link_names_no_other_checkout(tmp_path, content):
    (tmp_path / ".git").write_bytes(content)
    assert shared_by_worktree(tmp_path) is None
    assert set(counterparts(tmp_path)) <= {tmp_path}
