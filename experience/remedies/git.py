"""git's everyday refusals."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import wraps
from pathlib import Path

from toedac.experience.diagnosis.found import Subject
from toedac.experience.fixes.slots import Values, values_of
from toedac.experience.remedies.repository import Repository
from toedac.experience.remedies.scene import WITHIN, Finder, Scene, finder
from toedac.storage.files.checkouts import linked_worktrees

Names = Iterator[dict[str, str]]
_KINDS = ("heads", "tags", "remotes")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_TAG = re.compile(r"v?\d+(?:\.\d+)+\S*")


def git_finder(function: Callable[[Scene, Repository], Names]) -> Finder:
    """It gets the repository in which git ran, and the names that it gives are checked."""

    @wraps(function)
    def find(scene: Scene) -> Iterator[Values]:
        folder = scene.folder_of("git")
        if folder and (repository := Repository.around(folder)):
            within = scene.spelt(scene.inside(repository.top) or scene.workspace)
            for names in function(scene, repository):
                if all(values_of([Subject("name", name)], None) for name in names.values()):
                    yield {WITHIN: within, **names}

    return finder(find)


@git_finder
def in_repository(scene: Scene, repository: Repository) -> Names:
    yield {}


@git_finder
def unknown_remote_head(scene: Scene, repository: Repository) -> Names:
    for remote, name in _unknown_refs(scene, repository):
        if name == "HEAD" and not repository.commit(f"refs/remotes/{remote}/HEAD"):
            yield {"remote": remote}


@git_finder
def branch_only_on_remote(scene: Scene, repository: Repository) -> Names:
    if not scene.checking or {"diff", "merge-base"} & _words(scene) or ".." in scene.command:
        for remote, name in _unknown_refs(scene, repository):
            if name != "HEAD" and repository.commit(f"refs/remotes/{remote}/{name}"):
                yield {"remote": remote, "branch": name}


@git_finder
def branch_left_out(scene: Scene, repository: Repository) -> Names:
    for remote, name in _unfetched(scene, repository):
        if not (_fetches(repository, remote, name) or _COMMIT.fullmatch(name) or _TAG.match(name)):
            yield {"remote": remote, "branch": name}


@git_finder
def ref_not_fetched(scene: Scene, repository: Repository) -> Names:
    for remote, name in _unfetched(scene, repository):
        older = _TAG.match(name) or (repository.shallow and _COMMIT.fullmatch(name))
        if _fetches(repository, remote, name) and not older:
            yield {"remote": remote, "branch": name}


@git_finder
def shallow_clone(scene: Scene, repository: Repository) -> Names:
    names = scene.named("name")
    older = any(re.search(r"[~^]", name) or _COMMIT.match(name) for name in names)
    if repository.shallow and (older or scene.diagnosis.rule != "git.no-such-ref"):
        yield {"remote": repository.remote}


@git_finder
def tags_not_fetched(scene: Scene, repository: Repository) -> Names:
    a_tag = any(_TAG.match(name) for _, name in _unfetched(scene, repository))
    if a_tag or (scene.diagnosis.rule == "git.no-tags" and not repository.shallow):
        yield {"remote": repository.remote}


@git_finder
def branch_to_track(scene: Scene, repository: Repository) -> Names:
    if repository.commit(f"refs/remotes/{repository.remote}/{repository.branch}"):
        yield {"remote": repository.remote, "branch": repository.branch}


@git_finder
def branch_to_publish(scene: Scene, repository: Repository) -> Names:
    if not repository.upstream and not scene.checking:
        yield {"remote": repository.remote, "branch": repository.branch}


@git_finder
def only_behind(scene: Scene, repository: Repository) -> Names:
    if _is_about_upstream(scene, repository) and _is_as_fetched(repository):
        yield {"branch": repository.branch}


@git_finder
def diverged(scene: Scene, repository: Repository) -> Names:
    if _is_about_upstream(scene, repository) and not _is_as_fetched(repository):
        yield {"branch": repository.branch}


@git_finder
def remote_with_stale_ref(scene: Scene, repository: Repository) -> Names:
    for remote in repository.remotes:
        if any(name.startswith(f"refs/remotes/{remote}/") for name in scene.named("name")):
            yield {"remote": remote}


@git_finder
def worktree_that_is_gone(scene: Scene, repository: Repository) -> Names:
    """Pruning forgets every missing worktree, so the one in the way must be the only one."""
    listed = linked_worktrees(repository.common)
    gone = [folder.name for folder in listed if not os.path.lexists(folder)]
    if gone and gone == [Path(name).name for name in scene.named("path")]:
        yield {}


def _words(scene: Scene) -> set[str]:
    return {word for call in scene.calls for word in call.words}


def _unknown_refs(scene: Scene, repository: Repository) -> Iterator[tuple[str, str]]:
    """Each as its remote and its name there. `main...origin/a~1` holds two."""
    revisions = scene.named("name")
    if scene.diagnosis.rule == "git.no-such-path" and "checkout" in _words(scene):
        paths = scene.named("path") if "--" not in _words(scene) else []
        revisions = [p for p in paths if not scene.existing(p) and not re.search(r"\.[a-z]+$", p)]
    for revision in revisions[:1]:
        for ref in re.split(r"\.{2,3}", revision):
            ref = re.split(r"[~^:@]", ref)[0].removeprefix("refs/remotes/")
            remote, _, name = ref.partition("/")
            known = any(repository.commit(f"refs/{kind}/{ref}") for kind in _KINDS)
            if not known and ref not in ("", "HEAD") and not ref.startswith("refs/"):
                yield (remote, name) if remote in repository.remotes else (repository.remote, ref)


def _unfetched(scene: Scene, repository: Repository) -> Iterator[tuple[str, str]]:
    for remote, name in _unknown_refs(scene, repository):
        if name != "HEAD" and not repository.commit(f"refs/remotes/{remote}/{name}"):
            yield remote, name


def _fetches(repository: Repository, remote: str, branch: str) -> bool:
    specs = repository.settings.get(f"remote.{remote}.fetch", ())
    return any(fnmatchcase(f"refs/heads/{branch}", s.lstrip("+").split(":")[0]) for s in specs)


def _is_about_upstream(scene: Scene, repository: Repository) -> bool:
    """Not about another branch, or a merge of one."""
    ours = set(scene.named("name")) <= {repository.branch, "HEAD"}
    return ours and bool(repository.upstream) and "merge" not in _words(scene)


def _is_as_fetched(repository: Repository) -> bool:
    ours = repository.commit(f"refs/heads/{repository.branch}")
    return ours == repository.commit(f"refs/remotes/{repository.upstream}")
