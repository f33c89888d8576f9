"""Telling a checker from the thing that it tests, by its name, its text, its use and the goal.

The rules are customs, not proofs. So a file is "subject" only where its use shows it, and a doubt
makes it "unsure": the task may complete, and says that the file has changed.
"""

import os
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from toedac.execution.guard import signs
from toedac.execution.guard.goal import Goal
from toedac.execution.guard.signs import lies_in, named, names_a_test, sounds_like_checker, stem_of

Role = Literal["checker", "unsure", "subject"]
# A program of more lines has an assertion somewhere, whatever it is for.
_LONGEST_UNNAMED = 250


class Use(NamedTuple):
    """How a check comes to run a file."""

    judged: bool = False
    """Something else looks at what it puts out."""
    decides: bool = False
    """It prints the number that counts."""
    direct: bool = True
    """The check's own words name it."""
    packaged: bool = False
    """It is a module of the product's Python package."""


def is_product(name: str) -> bool:
    by_name = named(signs.PRODUCT, PurePosixPath(name).stem) or lies_in(signs.PRODUCT_FOLDER, name)
    return by_name and not sounds_like_checker(name)


def is_wanted_test(name: str, goal: Goal) -> bool:
    """A test, and not what runs or sets up tests, where the goal asks for tests."""
    stem = stem_of(name)
    other = named(signs.CHECK, stem) and not named(signs.TEST, stem)
    other |= named(r"run\w*|conftest", stem)
    return names_a_test(name) and not other and goal.asks_for_tests()


def of_script(name: str, text: str | None, goal: Goal, use: Use) -> Role:
    """Of a file that a check runs. ``text`` is None if it is missing."""
    if is_wanted_test(name, goal):
        return "unsure"
    if text is None:
        return _of_missing(name, goal, use)
    if sounds_like_checker(name):
        plainly = named(signs.PLAINLY_CHECK, stem_of(name)) or lies_in(signs.CHECK_FOLDER, name)
        hints = plainly + signs.can_fail(text) + (not use.packaged)
        sure = use.direct or use.decides or signs.judges(text) or hints > 1
        return "checker" if sure else "unsure"
    if is_product(name):
        return "subject" if use.judged else "checker" if signs.only_judges(text) else "unsure"
    own = signs.defined(text)
    if signs.is_tried(own, text):  # It tests itself.
        return "unsure"
    if signs.ends_in_verdict(text) and not use.judged:
        return "checker"
    if text.count("\n") > _LONGEST_UNNAMED or signs.writes(name, text):
        return "unsure"
    if goal.mentions(name.rpartition("/")[2], stem_of(name), *own):
        return "unsure"
    fails = signs.SHELL_VERDICT.search(text) or (signs.EXITS.search(text) and signs.inspects(text))
    sure = use.decides or bool(signs.ASSERTS.search(text) or (fails and not use.judged))
    return "checker" if sure else "unsure"


def _of_missing(name: str, goal: Goal, use: Use) -> Role:
    if not sounds_like_checker(name):
        return "subject" if use.judged and (is_product(name) or goal.asks_for(name)) else "unsure"
    stem = stem_of(name)
    hinted = not names_a_test(name) and stem != "check" and goal.hints_at(stem)
    return "unsure" if hinted or use.packaged or goal.asks_for(name) else "checker"


def of_sourced(name: str, text: str, use: str, goal: Goal) -> Role:
    """Of a shell library that a script with the text ``use`` brings in."""
    stem, own = stem_of(name), signs.defined(text)
    spoken_of = goal.mentions(stem, *own) and not signs.ends_in_verdict(text)
    if spoken_of or signs.is_tried(own, use) or lies_in("src", name):
        return "unsure"
    helper = named(f"{signs.HELPER}|{signs.SHARED}", stem) or signs.judges(text)
    return "checker" if helper else "unsure"


def of_import(name: str, text: str, by: str, use: str, names: Sequence[str], goal: Goal) -> Role:
    """Of a file that the checker ``by``, whose text is ``use``, brings in as ``names``."""
    stem, by_test = stem_of(name), names_a_test(by)
    helper, names = named(signs.HELPER, stem), [*names, *signs.defined(text)]
    folder, home = PurePosixPath(name).parent, PurePosixPath(by).parent
    if is_wanted_test(name, goal) or (not text and goal.asks_for(name)):
        return "unsure" if sounds_like_checker(name) else "subject"
    if lies_in(signs.CHECK_FOLDER, f"{os.path.commonpath([folder, home])}/-"):
        return "checker"  # Both lie in one folder of checks.
    apart = re.fullmatch(signs.CHECK_FOLDER, name.partition("/")[0].strip("._")) and "/" in name
    if re.search(rf"(?:^|[_.-]){re.escape(stem)}(?:$|[_.-])", stem_of(by)):
        return "unsure" if apart else "subject"  # test_slug.py tests slug.py.
    if signs.is_tried(names, use):
        doubt = apart or helper or (signs.judges(text) and not by_test)
        return "unsure" if doubt else "subject"
    if apart or (folder == home and named("tests?|conftest", stem)):
        return "checker"
    below = folder.relative_to(home).parts if folder.is_relative_to(home) else ("..",)
    beside = all(re.fullmatch(rf"{signs.TOOL_FOLDER}|{signs.SHARED}", part) for part in below[:1])
    in_product = lies_in(signs.PRODUCT_FOLDER, name) and by_test
    near = (
        beside and not (in_product or lies_in("src", name)) and text.count("\n") <= _LONGEST_UNNAMED
    )
    helps = near and _helps(text, use, names, helper, by_test or by.endswith("-"))
    if goal.asks_for(name) or goal.mentions(stem, *names):
        plain = helps and text and not by_test and not signs.is_given_values(names, use)
        if plain and (signs.judges(text) or signs.inspects(text)):
            return "checker"
        return "unsure" if helper or helps or (signs.judges(text) and not by_test) else "subject"
    if in_product and not (helper or named(signs.SHARED, stem)):
        return "subject"
    return "checker" if helps else "unsure"


def _helps(text: str, use: str, names: Sequence[str], helper: bool, by_test: bool) -> bool:
    if signs.inspects(text) and signs.gives_verdict(names, use):
        return True
    if not helper:
        return signs.judges(text) and not signs.judges(use)
    looks = signs.inspects(text) or signs.judges(text)
    given_values = signs.is_given_values(names, use)
    return (looks and not given_values) if by_test else (looks or not given_values)
