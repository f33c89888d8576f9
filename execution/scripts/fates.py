"""What becomes of a command's exit status, by what follows the command."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from toedac.execution.scripts.meaning import Meaning
from toedac.execution.scripts.tree import Chain


class Fate(Enum):
    UNREAD = auto()
    FINAL = auto()
    """It is the script's own."""
    TESTED = auto()
    """`if`, `while`, `!` or `&&` goes by it."""
    HANDLED = auto()
    """It goes to `||`, `$?` or a function's caller, which get that of a stage before a filter."""
    ITEMISED = auto()
    """`PIPESTATUS` reads every stage's."""


@dataclass(frozen=True)
class Place:
    fate: Fate = Fate.FINAL
    excused: bool = False
    """Under `|| true`, or in a command whose output is what counts."""
    kept: bool = False
    """Its output goes to a variable or a file that is used later."""
    noticed: bool = False
    """Though a failure here counts as unread, the script may go by the status, so it must stay."""

    def to(self, fate: Fate) -> "Place":
        return replace(self, fate=fate)


def fate_before(meaning: Meaning, following: Chain, otherwise: Fate = Fate.UNREAD) -> Fate:
    if read := meaning.reads_status(following.pipelines[0]):
        return Fate.ITEMISED if read == "PIPESTATUS" else Fate.HANDLED
    return otherwise


def before_operator(meaning: Meaning, chain: Chain, index: int, place: Place) -> Place:
    """The place of a pipeline that `&&` or `||` follows, in a chain that has ``place``."""
    rest = chain.pipelines[index + 1 :]
    if meaning.reads_status(rest[0]) == "PIPESTATUS":
        return place.to(Fate.ITEMISED)
    if "||" in (operators := chain.operators[index:]):
        handler = rest[operators.index("||")]
        excused = place.excused or meaning.text_of(handler) in ("true", ":")
        return replace(place, fate=Fate.HANDLED, excused=excused)
    # `[ -f x ] && . x` and `a && exit 1` are an `if`. `cd x && make` and `[ a ] && [ b ]` are not.
    guards = meaning.asks(chain.pipelines[index]) and not all(map(meaning.asks, rest))
    if place.fate is Fate.UNREAD and (guards or meaning.branches(rest[-1])):
        return place.to(Fate.TESTED)
    return place
