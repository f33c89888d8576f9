"""What the sandbox sees of the file system, as arguments for bubblewrap."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import toedac
from toedac.domain.errors import BadInput
from toedac.execution.sandbox.exchange import Exchange
from toedac.storage.files.runtime import runtime_root

CREDENTIALS = (
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".docker",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pg_service.conf",
    ".pgpass",
    ".pypirc",
    ".ssh",
)

Access = Literal["read", "write", "private", "hidden", "copy"]
# The deepest entry above a path says what the sandbox may do with it.
Layout = dict[Path, Access]
_BASE: dict[str, Access] = {
    "/": "read",
    "/dev": "private",
    "/proc": "private",
    "/run": "hidden",
    "/tmp": "private",
}
_OWN_KIND = {"/dev": "--dev", "/proc": "--proc"}


def mounts(
    workspace: Path,
    writable: Sequence[str],
    hidden: Sequence[Path],
    exchange: Exchange,
    shown: Sequence[Path] = (),
    stands_for: Path | None = None,
) -> list[str]:
    workspace = _real(workspace)
    if not workspace.is_dir():
        raise BadInput(f"the workspace {workspace} is not a folder")
    base = {_real(Path(name)): access for name, access in _BASE.items()}
    secret = {_real(path) for path in (*hidden, runtime_root())}
    granted = _granted(workspace, writable, secret - base.keys())
    if clash := secret & {workspace, *granted}:
        raise BadInput(f"the sandbox must hide {min(clash)}, so it cannot also work there")

    masks = (secret | _credentials(granted)) - {workspace, *base}
    layout: Layout = dict(base)
    layout.update((path, "write") for path in (workspace, *granted))
    layout.update((path, "hidden") for path in masks)
    if stands_for and _can_cover(original := _real(stands_for), layout):
        layout[original] = "copy"
    for path in (*_needed(), *shown):
        if path not in layout and not _shown(layout, path):
            layout[path] = "read"
    for path in sorted(masks):
        _settle_mask(layout, path)
    layout[exchange.scratch], layout[exchange.outputs] = "read", "write"
    # Root needs no capability to change the kernel's settings, even if mapped to another id.
    if os.geteuid() == 0 or os.access("/proc/sys/kernel/core_pattern", os.W_OK):
        layout[Path("/proc/sys")] = "read"
    return _arguments(layout, exchange.blank, workspace)


def _can_cover(folder: Path, layout: Layout) -> bool:
    """Not one that holds the user's programs, or anything else that is laid out."""
    home, access = _real(Path(os.path.expanduser("~"))), _access(layout, folder)  # noqa: PTH111
    kept = (home, *(path for path in layout if layout[path] != "hidden"))
    there = access == "private" or (access == "read" and folder.is_dir())
    return there and not any(path.is_relative_to(folder) for path in kept)


def _granted(workspace: Path, writable: Sequence[str], secret: set[Path]) -> set[Path]:
    written = {name: workspace / os.path.expanduser(name) for name in writable}  # noqa: PTH111
    granted = {_real(path) for path in written.values()}
    for name, path in written.items():
        real = _real(path)
        if real.is_relative_to(workspace):
            covering = [folder for folder in secret if folder.is_relative_to(workspace)]
        else:
            covering = list(secret)
            # A command of an earlier session may have put such a link there.
            for link in _links(path, set()):
                if any(link.is_relative_to(folder) for folder in (workspace, *granted)):
                    raise BadInput(
                        f"grant.writable: {name} leads through the link {link}, which the "
                        f"sandbox can change; if {real} is meant, name that"
                    )
        if any(real.is_relative_to(folder) for folder in covering):
            raise BadInput(f"grant.writable: {name} is in a folder that the sandbox must hide")
        try:
            if not real.exists():
                real.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"grant.writable: cannot make {real}: {error.strerror}") from None
    return granted


def _links(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Where each symbolic link lies that is followed on the way to a path."""
    for part in (path, *path.parents):
        if os.path.islink(part) and (link := _real(part.parent) / part.name) not in seen:  # noqa: PTH114
            seen.add(link)
            yield link
            yield from _links(link.parent / link.readlink(), seen)


def _credentials(granted: set[Path]) -> set[Path]:
    """A grant of the whole home does not ask for its credentials; a narrower one does."""
    home = _real(Path(os.path.expanduser("~")))  # noqa: PTH111
    narrow = [path for path in granted if not home.is_relative_to(path)]
    found = (_real(home / name) for name in CREDENTIALS if os.path.exists(home / name))  # noqa: PTH110
    return {path for path in found if not any(map(path.is_relative_to, narrow))}


def _needed() -> list[Path]:
    """Python, toedac and the resolver's settings, any of which may lie under /tmp or /run."""
    imports = sys.path if sys.flags.safe_path else sys.path[1:]
    names = (sys.prefix, sys.base_prefix, sys.executable, *imports, *toedac.__path__)
    paths = [Path(os.path.abspath(name)) for name in names if name]  # noqa: PTH100
    paths += [_real(Path(__file__)).parents[2], Path("/etc/resolv.conf")]
    return sorted({form for path in paths if os.path.exists(path) for form in (path, _real(path))})  # noqa: PTH110


def _settle_mask(layout: Layout, path: Path) -> None:
    if not _shown(layout, path.parent):
        del layout[path]
        return
    with suppress(OSError):  # Were it made later, nothing would cover it.
        path.mkdir(0o700, parents=True)
    if not os.path.exists(path):  # noqa: PTH110
        del layout[path]
        return
    # A mount point cannot be renamed, so nothing can be moved from under the next session's mask.
    for folder in path.parents:
        if _access(layout, folder) == "write":
            layout[folder] = "write"


def _access(layout: Layout, path: Path) -> Access:
    return next(layout[place] for place in (path, *path.parents) if place in layout)


def _shown(layout: Layout, path: Path) -> bool:
    return _access(layout, path) in ("read", "write")


def _arguments(layout: Layout, blank: Path, workspace: Path) -> list[str]:
    arguments: list[str] = []
    last: list[str] = []
    for path, access in sorted(layout.items()):
        name = str(path)
        if access in ("read", "write"):
            arguments += ["--bind" if access == "write" else "--ro-bind", name, name]
        elif access == "copy":
            arguments += ["--bind", str(workspace), name]
        elif access == "private":
            arguments += [_OWN_KIND.get(name, "--tmpfs"), name]
        elif path.is_dir():
            arguments += ["--tmpfs", name]
            last += ["--remount-ro", name]
        elif path.exists():
            arguments += ["--ro-bind", str(blank), name]
    return arguments + last


def _real(path: Path) -> Path:
    # Unlike Path.resolve, this does not raise on a loop of links.
    return Path(os.path.realpath(path))
