"""Guessing from its arguments what an unknown program runs and reads."""

import re
from collections.abc import Callable

from toedac.execution.guard import containers, signs
from toedac.execution.guard.calls import FUNCTION, Launch
from toedac.execution.guard.findings import Findings
from toedac.execution.guard.interpreters import SCRIPT, program_of
from toedac.execution.guard.runners import RUNNERS
from toedac.execution.guard.settings import note_data, note_settings
from toedac.execution.guard.tools import PLAIN, tool_for
from toedac.execution.patterns import literal


def note_unknown(call: Launch, found: Findings, scripts: Callable[[], set[str]]) -> Launch | None:
    """Returns the command that it seems to wrap. ``scripts`` names those of the packages."""
    tree = found.tree
    note_data(call, found)
    if call.program in PLAIN or call.program in "<>":
        return None
    note_settings(call, None, found)
    if call.program in containers.ENGINES:
        call = containers.outside(call, tree)
    # It may be one more runner of package scripts.
    parts = (part for word in call.words[1:] for part in (word, *re.split("[=,:#]", word)))
    found.scripts.update(scripts().intersection(parts))
    # It may be one more wrapper, as `docker run IMAGE sh check.sh` is.
    for at, word in enumerate(call.words[1:], 1):
        inner = call.running(*call.words[at:])
        starts = word != "." and "/" not in word and (program_of(inner) or tool_for(word))
        if starts or word in RUNNERS or (call.program == FUNCTION and word.startswith("./")):
            return inner
        path = call.path(word)
        if (name := tree.name(path)) and tree.has_folder(path):
            watched = signs.sounds_like_checker(f"{name}/-")
            found.add_patterns([f"{literal(name)}/"] * watched, "unsure")
        elif name and SCRIPT.fullmatch(name) and signs.sounds_like_checker(name):
            found.add(path, "unsure")
    return None
