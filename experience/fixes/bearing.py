"""Whether a remembered command is about this failure, or about a thing that another one named."""

import re
from functools import lru_cache
from typing import Protocol

from toedac.domain.failures import Failure, Remedy
from toedac.experience.fixes.sources import Situation
from toedac.experience.fixes.words import FULL_PATH, occurrences


class PastFix(Protocol):
    """A record, or a permission: a fix and the failure that it was for."""

    @property
    def fix(self) -> Remedy | None: ...
    @property
    def command(self) -> str: ...
    @property
    def headline(self) -> str: ...
    @property
    def workspace(self) -> str | None: ...
    @property
    def at_home(self) -> tuple[str, ...]: ...
    @property
    def cleared(self) -> bool: ...
    @property
    def same_fingerprint(self) -> bool: ...


def bears_on(memory: PastFix, situation: Situation) -> bool:
    """Whether a try says anything here, if its fix names a thing that only one error names.

    Removing a.lock says nothing about an error on b.lock.
    """
    if memory.fix is None:
        return True
    failure, operands = situation.failure, _operands(memory.fix.command)
    then = [name for name in operands if occurrences(memory.headline, name)]
    here = all(occurrences(failure.error, name) for name in then)
    if (here and not _acts_there(memory, situation)) or _keywords(situation, memory):
        now = [name for name in operands if occurrences(failure.headline, name)]
        return memory.cleared or set(now) <= set(then)
    return False


def is_for_another_argument(memory: PastFix, failure: Failure) -> bool:
    """As `provision alpha` is, which cured `deploy alpha`, now that `deploy beta` fails alike."""
    then, now = memory.command.split(), failure.command.split()
    if memory.fix is None or not now or then[:1] != now[:1] or set(now) <= set(then):
        return False
    borrowed = _words(memory.fix.command.partition(" ")[2]) & _words(" ".join(then[1:]))
    return not borrowed <= _words(f"{failure.command} {failure.headline}")


def _acts_there(memory: PastFix, situation: Situation) -> bool:
    """Whether it has a full path of its own workspace or error, and this failure has not."""
    fix, failure = memory.fix.command if memory.fix else "", situation.failure
    foreign = {path for path in FULL_PATH.findall(fix) if path in memory.headline}
    if memory.workspace == situation.workspace:
        foreign -= set(memory.at_home)
    elif situation.workspace:
        foreign |= set(memory.at_home)
    here = f"{failure.error} {failure.command}"
    return not all(re.search(rf"{re.escape(path)}(?![\w/-]|\.\w)", here) for path in foreign)


def _keywords(situation: Situation, memory: PastFix) -> bool:
    """Whether someone searches with some of the error's own words, which are no other error."""
    if not situation.searched or memory.same_fingerprint:
        return False
    headline = memory.headline.casefold()
    return all(word in headline for word in situation.failure.error.casefold().split())


@lru_cache(256)
def _operands(command: str) -> frozenset[str]:
    """The names after its program. Options and small numbers name nothing."""
    rest = re.sub(r"(?<!\S)[-+][\w-]+", "", command.partition(" ")[2])
    return frozenset(re.findall(r"(?![0-9]{1,2}(?![\w.-]))\b\w(?:[\w.-]*\w)?", rest))


@lru_cache(64)
def _words(text: str) -> frozenset[str]:
    """Options are left out."""
    return frozenset(re.findall(r"[^\W_]+", re.sub(r"(?<!\S)-[\w-]+", "", text)))
