"""Which changes to the workspace a running service may not have seen."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

from toedac.domain.checkpoint import Manifest, changes
from toedac.execution.shell import Shell
from toedac.execution.workspace import Workspace
from toedac.storage.files.decoding import readable

_WRITTEN_WHILE_RUNNING = re.compile(
    r"\.(log(\.\d+)?|out|err|pid|lock|sock|tmp|rdb|aof|(db|sqlite3?)(-wal|-shm|-journal)?)$"
    r"|^(var/|storage/)?(logs?|tmp)/|(^|/)\.coverage"
)
_CODE = re.compile(
    r"\.(py|[mc]?js|[jt]sx?|vue|svelte|rb|php|go|rs|java|kt|cs|exs?|sh|lua|pl|c|cc|cpp|h)$"
    r"|(^|/)\.env[^/]*$"
)
_SETTINGS_OR_TEMPLATE = re.compile(
    r"\.(toml|ini|cfg|conf|properties|j2|jinja2?|erb|ejs|hbs)$|(^|/)(templates?|views|config)/"
    r"|(^|/)(config|settings|application)[^/]*$"
)
_WRITES = re.compile(r"""["'][wax]b?\+?["']|write|append|dump|save|(?<![=-])>""", re.IGNORECASE)
_MOST_SOURCES, _LARGEST_SOURCE = 2000, 2**18


def loadable(workspace: Workspace, command: str) -> Manifest:
    """The manifest, with the ignored files that a service is likely to load."""
    return workspace.manifest((*workspace.folder.glob(".env*"), *_named(workspace.folder, command)))


def edits(
    workspace: Workspace,
    shell: Shell,
    command: str,
    then: Manifest,
    processes: Iterable[psutil.Process],
    by_agent: bool,
) -> list[str]:
    """A plan's commands write results all the time, and a restart would lose what they have told
    the service. So unless ``by_agent``, only a file that it seems to read counts.
    """
    now, writing = loadable(workspace, command), set(_open_for_writing(processes))

    @cache
    def sources() -> list[str]:
        code = [workspace.folder / workspace.path(key) for key in now if _CODE.search(key)]
        return [with_scripts(shell, command), *_texts(shell, code[:_MOST_SOURCES])]

    def is_edit(path: str, how: str) -> bool:
        if _CODE.search(path):
            return True
        if _WRITTEN_WHILE_RUNNING.search(path):
            return False
        settings = how != "added" and _SETTINGS_OR_TEMPLATE.search(path)
        return bool(by_agent or settings) or _is_read(PurePosixPath(path).name, sources())

    return [
        key
        for key, how in changes(then, now).items()
        if workspace.folder / workspace.path(key) not in writing and is_edit(key, how)
    ]


def with_scripts(shell: Shell, command: str) -> str:
    """The command, followed by the text of the files that it names."""
    return "\n".join([command, *_texts(shell, _named(shell.folder, command))])


def _is_read(name: str, sources: Iterable[str]) -> bool:
    """Whether the name stands anywhere without a word of writing beside it."""
    named = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
    uses = (found for text in sources if name in text for found in named.finditer(text))
    return not all(_WRITES.search(_surroundings(use)) for use in uses)


def _surroundings(use: re.Match[str]) -> str:
    before = use.string[max(use.start() - 24, 0) : use.start()].rpartition("\n")[2]
    return before + use.string[use.end() : use.end() + 12].partition("\n")[0]


def _named(folder: Path, command: str) -> list[Path]:
    return [folder / word for word in dict.fromkeys(re.findall(r"[\w./-]{1,200}", command))]


def _texts(shell: Shell, paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                with shell.open(path) as file:
                    content = file.read(_LARGEST_SOURCE)
                yield "" if b"\0" in content else readable(content)


def _open_for_writing(processes: Iterable[psutil.Process]) -> Iterator[Path]:
    for process in processes:
        with suppress(psutil.Error):
            yield from (Path(f.path) for f in process.open_files() if getattr(f, "mode", "") != "r")
