"""The calls that are added to a check, so that it notes failures in a file, and their reading.

They print nothing, add no line, and leave `$?`, `$_` and `set -e` as they were.
"""

import shlex
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_DRAIN = Path(__file__).resolve().parent.with_name("processes") / "drain.py"
# note NUMBER STATUSES-TO-LEAVE-OUT FILE-SUFFIX. If it cannot write, the check must not pass.
# arm does the same when its subshell ends, however that ends.
# collect takes the first failure among a pipeline's stages, to note it or to give as the status.
_FUNCTIONS = {
    "note": """set -- "$?" "$@"; case ,$3, in *,"$1",*) ;;
        *) echo "$2 $1" >>FILE"${4-}" || kill $$;; esac; return "$1";""",
    "arm": """set -- "$?" "$@";
        trap "{ __toedac_note $2 $3 ${4-}; } 2>/dev/null" EXIT; return "$1";""",
    "collect": """set -- "$?" "$@"; [ -s FILE"$2" ] || return "$1";
        IFS=" " read -r __toedac_n __toedac_s <FILE"$2"; : >|FILE"$2";
        case $__toedac_n,$3,$1 in cut,*) ;; *,give,0) return "$__toedac_s";; *,give,*) ;;
        *) echo "$__toedac_n $__toedac_s" >>FILE || kill $$;; esac; return "$1";""",
    "drain": """set -- "$?" "$@"; DRAIN "$3" FILE"$2"; return "$1";""",
}


class Unread(NamedTuple):
    """A command that failed where nothing read its status."""

    command: str
    code: int


class _Watched(NamedTuple):
    command: str
    only: Collection[int] | None
    last_counts: bool


@dataclass
class Notes:
    file: Path
    output_judged: bool = False
    """Whether the check goes by what the script prints."""
    _watched: list[_Watched] = field(default_factory=list)
    _pipelines: int = 0

    @property
    def count(self) -> int:
        return len(self._watched)

    def definitions(self, exported: bool = False) -> str:
        """They go at the start of the first line."""
        drain = shlex.join([sys.executable, "-I", "-S", str(_DRAIN)])
        text = "".join(
            f"__toedac_{name}() {{ {' '.join(body.split())} }}; "
            + f"export -f __toedac_{name}; " * exported
            for name, body in _FUNCTIONS.items()
        )
        parts = (part.replace("DRAIN", drain) for part in text.split("FILE"))
        return shlex.quote(str(self.file)).join(parts)

    def after(
        self, command: str, allowed: Collection[int], last_counts: bool = False
    ) -> tuple[str, str]:
        """What to put before and after a command that runs in the script's own shell."""
        left_out = "-" if last_counts else _listed(allowed)
        self._watched.append(_Watched(command, None, last_counts))
        call = _call("note", self.count - 1, left_out, '""')
        return " { ", f"; {call}; }} "

    def around(
        self,
        command: str,
        allowed: Collection[int] = (),
        pipeline: str = "",
        only: Collection[int] | None = None,
    ) -> tuple[str, str]:
        """The same for one that has a subshell to itself, which `exit` or `set -e` may end."""
        self._watched.append(_Watched(command, only, False))
        call = _call("arm", self.count - 1, _listed(allowed), pipeline or '""')
        return f" ( {call}; ( ", " ) ) "

    def pipeline(self) -> str:
        """A name under which its stages note their failures."""
        self._pipelines += 1
        return f".{self._pipelines}-stages"

    def collecting(self, pipeline: str, as_status: bool) -> tuple[str, str]:
        return " { ", f"; {_call('collect', pipeline, 'give' if as_status else 'note')}; }} "

    def draining(self, pipeline: str, seconds: float) -> tuple[str, str]:
        return " { ", f"; {_call('drain', pipeline, seconds)}; }} "

    def read(self, written: bytes) -> list[Unread]:
        """In the order in which they failed. Raises ValueError if the file has been spoilt."""
        failed: dict[int, Unread] = {}
        for line in written.decode().split("\n")[:-1]:
            number, code = map(int, line.split())
            if not 0 <= number < self.count:
                raise ValueError(line)
            command, only, last_counts = self._watched[number]
            if last_counts:
                failed.pop(number, None)
            if code and (only is None or code in only):
                failed.setdefault(number, Unread(command, code))
        return list(failed.values())


def _listed(allowed: Collection[int]) -> str:
    return ",".join(map(str, (0, *allowed)))


def _call(function: str, *arguments: object) -> str:
    words = " ".join(map(str, arguments))
    return f'{{ __toedac_{function} {words} "${{_-}}" && : "${{_-}}"; }} 2>/dev/null'
