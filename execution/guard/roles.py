"""Telling a checker from the thing that it tests, by its name, its text, its use and the goal.

The rules are customs, not proofs. So a file is "subject" only where its use shows it, and a doubt
makes it "unsure": the task may complete, and says that the file has changed.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

from toedac.execution.guard import signs
from toedac.execution.guard.goal import Goal
from toedac.execution.guard.signs import lies_in, named, names_a_test, sounds_like_checker, stem_of

Role = Literal["checker", "unsure", "subject"]
# A program of more lines has an assertion somewhere, whatever it is for.
_LONGEST_UNNAMED = 250


def is_product(name: str, goal: Goal) -> bool:
    by_name = named(signs.PRODUCT, PurePosixPath(name).stem) or lies_in(signs.PRODUCT_FOLDER, name)
    return (by_name or goal.asks_for(name)) and not sounds_like_checker(name)


def of_script(name: str, text: str | None, goal: Goal, judged: bool, decides: bool = False) -> Role:
    """Of a file that a check runs. ``text`` is None if it is missing.

    ``judged``: something else looks at what it puts out. ``decides``: it prints the number that
    counts, or it starts checkers.
    """
    if sounds_like_checker(name):
        return "unsure" if _is_the_work(name, text is None, goal) else "checker"
    if is_product(name, goal):
        return "subject" if judged else "unsure"
    if text is None or text.count("\n") > _LONGEST_UNNAMED or signs.writes(name, text):
        return "unsure"
    own = signs.defined(text)
    if goal.mentions(name.rpartition("/")[2], stem_of(name), *own) or signs.is_tried(own, text):
        return "unsure"
    fails = signs.SHELL_VERDICT.search(text) or (signs.EXITS.search(text) and signs.inspects(text))
    return (
        "checker" if decides or signs.ASSERTS.search(text) or (fails and not judged) else "unsure"
    )


def _is_the_work(name: str, missing: bool, goal: Goal) -> bool:
    """To fix test_a.py is mostly to make it pass; validate.py may well be the product."""
    stem = stem_of(name)
    if names_a_test(name) or stem == "check":
        return missing and (goal.asks_for(name) or (names_a_test(name) and goal.asks_for_tests()))
    spoken_of = goal.hints_at(stem) if missing else "_" in stem and goal.mentions(stem)
    return spoken_of or goal.asks_for(name) or lies_in("src", name)


def of_sourced(name: str, text: str, use: str, goal: Goal) -> Role:
    """Of a shell library that a script with the text ``use`` brings in."""
    stem, own = stem_of(name), signs.defined(text)
    if goal.mentions(stem, *own) or signs.is_tried(own, use) or lies_in("src", name):
        return "unsure"
    helper = named(f"{signs.HELPER}|{signs.SHARED}", stem) or signs.judges(text)
    return "checker" if helper else "unsure"


def of_import(name: str, text: str, by: str, use: str, names: Sequence[str], goal: Goal) -> Role:
    """Of a file that the checker ``by``, whose text is ``use``, brings in as ``names``."""
    stem = stem_of(name)
    if goal.asks_for(name):
        return "unsure" if sounds_like_checker(name) else "subject"
    if lies_in(signs.CHECK_FOLDER, name) and not lies_in(signs.PRODUCT_FOLDER, name):
        return "checker"
    if re.search(rf"(?:^|[_.-]){re.escape(stem)}(?:$|[_.-])", stem_of(by)):
        return "subject"  # test_slug.py tests slug.py.
    helper, names = named(signs.HELPER, stem), [*names, *signs.defined(text)]
    if goal.mentions(stem, *names) or signs.is_tried(names, use):
        return "unsure" if helper or (signs.judges(text) and not names_a_test(by)) else "subject"
    if names_a_test(name):
        return "checker"
    if lies_in(signs.PRODUCT_FOLDER, name) and names_a_test(by):
        return "unsure" if helper or named(signs.SHARED, stem) else "subject"
    beside = PurePosixPath(name).is_relative_to(PurePosixPath(by).parent)
    if not beside or lies_in("src", name) or text.count("\n") > _LONGEST_UNNAMED:
        return "unsure"
    return "checker" if _helps(text, use, names, helper, names_a_test(by)) else "unsure"


def _helps(text: str, use: str, names: Sequence[str], helper: bool, by_test: bool) -> bool:
    if signs.inspects(text) and signs.gives_verdict(names, use):
        return True
    if not helper:
        return signs.judges(text) and not signs.judges(use)
    looks = signs.inspects(text) or signs.judges(text)
    given_values = signs.is_given_values(names, use)
    return (looks and not given_values) if by_test else (looks or not given_values)
