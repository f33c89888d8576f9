"""Whether a remembered command is about this failure, or about a thing that another one named."""

import re
from functools import lru_cache

from toedac.domain.failures import Failure
from toedac.experience.fixes.slots import FULL_PATH
from toedac.experience.fixes.sources import Situation
from toedac.experience.search.memories import Memory


def bears_on(memory: Memory, situation: Situation) -> bool:
    """Whether a try says anything here, if its fix names a thing that only one error names.

    Removing a.lock says nothing about an error on b.lock.
    """
    if memory.fix is None:
        return True
    failure, named = situation.failure, _names(memory.fix.command.partition(" ")[2])
    keywords, then = situation.searched and _keywords(failure, memory), _names(memory.headline)
    if keywords or (named & then <= _names(failure.error) and not _acts_there(memory, situation)):
        return memory.cleared or named & _names(failure.headline) <= then
    return False


def is_for_another_argument(memory: Memory, failure: Failure) -> bool:
    """As `provision alpha` is, which cured `deploy alpha`, now that `deploy beta` fails alike."""
    then, now = memory.command.split(), failure.command.split()
    if memory.fix is None or not now or then[:1] != now[:1] or set(now) <= set(then):
        return False
    borrowed = _words(memory.fix.command.partition(" ")[2]) & _words(" ".join(then[1:]))
    return not borrowed <= _words(f"{failure.command} {failure.headline}")


def _acts_there(memory: Memory, situation: Situation) -> bool:
    """Whether it has the full path of its own workspace or error, and this failure has not."""
    fix = _bare(memory.fix.command if memory.fix else "")
    if "/" not in fix:
        return False
    there, failure = memory.workspace, situation.failure
    paths = set(FULL_PATH.findall(fix))
    foreign = {path for path in paths if path in memory.headline}
    if there and there == situation.workspace:
        foreign = {path for path in foreign if not f"{path}/".startswith(f"{there}/")}
    elif there and situation.workspace:
        own = rf"(?<![\w./-]){re.escape(_bare(there))}(?![\w.-])[^\s;&|<>:]*"
        foreign.update(re.findall(own, fix))
    here = _bare(f"{failure.error} {failure.command}")
    return not all(re.search(rf"{re.escape(path)}(?![\w/-]|\.\w)", here) for path in foreign)


def _keywords(asked: Failure, memory: Memory) -> bool:
    """Whether these are some of the error's own words, and so no other error."""
    words, headline = asked.error.casefold().split(), memory.headline.casefold()
    return not memory.same_fingerprint and all(word in headline for word in words)


def _bare(text: str) -> str:
    return re.sub(r"""['"\\]""", "", text)


@lru_cache(64)
def _names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w[\w.-]+\w", text))


@lru_cache(64)
def _words(text: str) -> frozenset[str]:
    """Options are left out."""
    return frozenset(re.findall(r"[^\W_]+", re.sub(r"(?<!\S)-[\w-]+", "", text)))
