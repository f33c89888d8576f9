"""Whether a script needs bash. Under dash, much of bash's syntax fails with exit code 0."""

import re
import shutil

from toedac.execution.scripts.parser import ParsedScript
from toedac.execution.scripts.programs import call_of
from toedac.execution.scripts.tree import Compound, Pipeline, Simple, Word, walk

_BUILTINS = (
    *("source", "pushd", "popd", "dirs", "declare", "typeset", "let", "shopt", "mapfile"),
    *("readarray", "disown", "compgen", "builtin", "coproc", "caller"),
)
# What the builtins of both take only in bash, as a pattern for their arguments.
_ARGUMENTS = {
    "set": r"pipefail|errtrace|functrace|^-[a-z]*[ET]",
    "echo": r"^-n?[eE][neE]*(?: |$)",
    "read": r"(?:^| )-r?[adeinNstu]|^(?:-r)?$",
    "printf": r"^-v |^[^ ]*%(?:q|\()|\\x[\da-fA-F]|\\e\[",
    "trap": r" (?:ERR|DEBUG|RETURN|SIG[A-Z]+)(?: [A-Z\d]+)*$",
    "kill": r"^-(?:s )?SIG",
    "export": r"^-[fn]",
    "local": r"^-",
    "exec": r"^-[acl]",
    "type": r"^-[afptP]",
    "wait": r"^-[nfp]",
    **dict.fromkeys(("test", "["), r"(?<!=) == |^(?:! )?-v (?!!?= )"),
}
_EXPANSION = re.compile(
    r"""\$\{(?:!\w|\#?\w+\[|(?:\w+|[@*])(?:[/^,@]|:(?![-=?+])))
      | \$\{?(?:PIPESTATUS|RANDOM|SECONDS|E?UID|OSTYPE|FUNCNAME|EPOCH\w+|BASHPID
                |BASH_(?:SOURCE|REMATCH|LINENO))\b(?!:?[-+=])
      | \$\(\(.*(?:\+\+|\w--|--[A-Za-z]|\*\*|\d\#)
      | \$\(\s*<\s*[^<(\s]+\s*\)""",
    re.VERBOSE,
)
# Neither JSON, which has quotes, nor the {2,3} of a regular expression.
_BRACES = re.compile(r"\{(?:-?\w+\.\.-?\w+(?:\.\.-?\d+)?|[^{}\0,:]*,[^{}\0:]*)\}")
_COUNT = re.compile(r"\{\d*,\d*\}")
_PATTERN_READERS = ("grep", "egrep", "rg", "sed", "awk")


def bash_syntax(script: ParsedScript) -> str | None:
    """The first thing in it that only bash has, in backquotes."""
    return (found := _first(script)) and f"`{found}`"


def _first(script: ParsedScript) -> str | None:
    if script.syntax:
        return script.syntax
    if re.match(r"#!.*\bbash\b", script.text):
        return "#!bash"
    for node in walk(script.block):
        if isinstance(node, Word):
            for found in filter(None, map(_EXPANSION.match, node.expansions)):
                return found.string
        elif isinstance(node, Pipeline) and node.timed:
            simple = len(node.stages) == 1 and isinstance(node.stages[0], Simple)
            if not (simple and shutil.which("time")):
                return "time"
        elif isinstance(node, Simple) and (syntax := _in_command(node)):
            return syntax
        if isinstance(node, Simple | Compound) and (braces := _braces(node)):
            return braces
    return None


def _in_command(command: Simple) -> str | None:
    name, *arguments = [word.text for word in command.words] or [""]
    pattern = _ARGUMENTS.get(name)
    written = " ".join("\0" if word.scripts else word.text for word in command.words[1:])
    if name in _BUILTINS or (pattern and re.search(pattern, written)):
        return " ".join((name, *arguments[:2]))
    return None


def _braces(command: Simple | Compound) -> str | None:
    program = call_of(command).name
    for word in command.words:
        bare = _COUNT.sub("", word.bare) if program in _PATTERN_READERS else word.bare
        if found := _BRACES.search(bare):
            return found[0]
    return None
