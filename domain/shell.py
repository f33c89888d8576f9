"""A shell's own exit codes, and splitting a command into the simple commands it would run.

The splitting is narrow: whatever is not plainly understood is reported as not understood.
"""

import re
import shlex

CANNOT_RUN, NOT_FOUND = 126, 127
NOT_RUNNABLE = (CANNOT_RUN, NOT_FOUND)
_TOKEN = re.compile(
    r"""[ \t]*(?:
        (?P<separator>&&|\|\||[;|&\n])
      | (?P<duplicate>\d?>&\d(?=[\s;|&]|$))
      | (?P<redirect>\d?(?:>>|>|<))
      | (?P<word>(?:[^\s;|&<>()'"\\`\#]|(?<=[^\s;|&<>])\#|\\.|'[^']*'|"(?:[^"\\`]|\\.)*")+)
    )""",
    re.VERBOSE,
)
_SINGLE_QUOTED = re.compile(r"""\\.|("(?:[^"\\]|\\.)*")|'[^']*'""")
_BEYOND_A_VARIABLE = re.compile(r"""\$(?:[(\['"](?!$)|\{(?!\w+\}))""")
_KEYWORDS = {"if", "then", "else", "for", "while", "until", "do", "case", "{", "!", "function"}


def simple_commands(command: str) -> list[str] | None:
    """Each part with its quoting removed.

    None if the command cannot be parsed, substitutes a command, or redirects outside the
    working directory.
    """
    parts: list[list[str]] = [[]]
    targets: list[str] = []
    text, position, redirecting = command.strip(), 0, False
    while position < len(text):
        token = _TOKEN.match(text, position)
        if token is None or (redirecting and not token["word"]):
            return None
        position = token.end()
        if word := token["word"]:
            if _BEYOND_A_VARIABLE.search(_SINGLE_QUOTED.sub(r"\1", word)):
                return None
            (targets if redirecting else parts[-1]).append("".join(shlex.split(word)))
        elif token["separator"]:
            parts.append([])
        redirecting = bool(token["redirect"])
    programs = [words[0] for words in parts if words]
    if redirecting or not programs or any("$" in name or name in _KEYWORDS for name in programs):
        return None
    if any(_escapes(target, moved="cd" in programs) for target in targets):
        return None
    return [" ".join(words) for words in parts if words]


def _escapes(path: str, moved: bool) -> bool:
    if path == "/dev/null":
        return False
    return moved or path.startswith(("/", "~")) or "$" in path or ".." in path.split("/")
