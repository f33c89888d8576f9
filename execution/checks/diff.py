"""`diff`: how files have changed since the task began."""

import json
from collections.abc import Iterator, Sequence
from difflib import unified_diff

from toedac.domain.checkpoint import Manifest, changes
from toedac.domain.checks import Criterion
from toedac.domain.text import count
from toedac.execution.checks.content import judge_text, wanted_text
from toedac.execution.checks.finding import Finding
from toedac.execution.shell import Shell
from toedac.execution.workspace import Workspace
from toedac.storage.blobs import PURGED_NOTE

_MAX_FILE_BYTES = 2**20
_MAX_TOTAL_BYTES = 32 * 2**20
Texts = dict[str, str]


def texts_of(
    workspace: Workspace, manifest: Manifest, patterns: Sequence[str], shell: Shell
) -> Texts:
    """The masked text of each matching file; for one that is no small text file, its hash."""
    wanted, room, texts = workspace.patterns(patterns), _MAX_TOTAL_BYTES, {}
    for key, digest in manifest.items():
        if wanted.match(name := workspace.path(key)):
            path, content = shell.folder / name, None
            plain = len(digest) == 64 and path.resolve() == path
            if plain and path.stat().st_size <= min(_MAX_FILE_BYTES, room):
                with shell.open(path) as file:
                    content = file.read(_MAX_FILE_BYTES)
                room -= len(content)
            is_text = content is not None and b"\0" not in content
            texts[key] = shell.vault.text(content or b"") if is_text else f"[not shown: {digest}]\n"
    return texts


def archive(patterns: Sequence[str], texts: Texts) -> bytes:
    return json.dumps({"patterns": patterns, "texts": texts}, ensure_ascii=False).encode()


def unarchive(content: bytes) -> tuple[list[str], Texts]:
    """No patterns, if it was purged."""
    stored = {"patterns": [], "texts": {}} if content == PURGED_NOTE else json.loads(content)
    return stored["patterns"], stored["texts"]


def read_diff(
    criterion: Criterion, shell: Shell, workspace: Workspace, originals: Texts, finding: Finding
) -> None:
    patterns = [criterion.diff or ""]
    wanted = workspace.patterns(patterns)
    before = {key: text for key, text in originals.items() if wanted.match(workspace.path(key))}
    after = texts_of(workspace, workspace.manifest(), patterns, shell)
    changed = changes(before, after)
    text = "".join(line for key in changed for line in _lines(key, before.get(key), after.get(key)))
    finding.observed["files"] = len(changed)
    finding.evidence.append(shell.keep(f"diff of {criterion.diff}", text.encode())[0])
    if not changed and not (criterion.judge or criterion.human):
        finding.unmet(f"nothing under {criterion.diff} has changed", "assertion")
    finding.note(f"{count(len(changed), 'file')} changed")
    if criterion.contains:
        judge_text(criterion, shell, "the diff", wanted_text(criterion, shell) in text, finding)


def _lines(key: str, before: str | None, after: str | None) -> Iterator[str]:
    for mark, text in (("---", before), ("+++", after)):
        yield f"{mark} {'/dev/null' if text is None else key}\n"
    lines = list(unified_diff((before or "").splitlines(), (after or "").splitlines(), lineterm=""))
    yield from (f"{line}\n" for line in lines[2:])
