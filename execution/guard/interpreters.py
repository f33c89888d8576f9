"""What an interpreter is told to run."""

import re
from typing import Literal, NamedTuple

from toedac.execution.guard.calls import Launch

Language = Literal["shell", "python", "other"]
SCRIPT = re.compile(r".*\.(py|sh|bash|bats|[cm]?[jt]sx?|rb|pl|php|R|t|lua)")
# The options that take a value, those that take the program's text, and those that only parse.
_INTERPRETERS: tuple[tuple[str, Language, str, str, str], ...] = (
    (r"(ba|da|z|k)?sh|source|\.", "shell", r"[-+][a-z]*[oO]", r"-[a-z]*c[a-z]*", "-n"),
    (
        r"(python|pypy)[\d.]*",
        "python",
        "-[WX]|--source|--rcfile|--omit|--include",
        "-[A-Za-z]?c",
        "",
    ),
    (
        r"node(js)?|tsx|ts-node|babel-node|bun|deno|zx",
        "other",
        "-r|--require|--import|--loader|--env-file|--test-reporter",
        "-[ep]|--eval|--print",
        "-c|--check",
    ),
    (
        r"ruby|perl|php|lua|Rscript|julia|elixir|pwsh|java|tclsh",
        "other",
        "-[Id]|-cp",
        "-[a-z]*[eE]|-r",
        "-[cl]",
    ),
)


class Program(NamedTuple):
    language: Language
    kind: Literal["file", "module", "text", "tests", "nothing"]
    value: str = ""
    arguments: tuple[str, ...] = ()


def program_of(call: Launch) -> Program | None:
    """None if the call is to no interpreter."""
    name, words = call.program, call.words[1:]
    if words[:1] == ("run",) and name in ("coverage", "deno", "bun", "go"):
        name, words = {"coverage": "python", "go": "java"}.get(name, name), words[1:]
    found = next((each for each in _INTERPRETERS if re.fullmatch(each[0], name)), None)
    if found is None:
        return None
    _, language, valued, inline, parses = found
    if "--test" in words or (name == "deno" and words[:1] == ("test",)):
        return Program(language, "tests")
    for at, (before, word) in enumerate(zip(("", *words), words, strict=False)):
        rest = words[at + 1 :]
        if word == "-" or re.fullmatch(parses or "\0", word):
            break
        if language == "python" and (module := re.fullmatch(r"-[BEIOsu]*m(.*)", word)):
            first, *others = filter(None, (module[1], *rest, "$"))
            return Program(language, "module", first, tuple(others[:-1]))
        if word[:1] not in "-+" and not re.fullmatch(valued, before):
            text = any(re.fullmatch(inline, flag) for flag in words[:at])
            return Program(language, "text" if text else "file", word, rest)
    return Program(language, "text", call.given) if call.given else Program(language, "nothing")


def language_of(name: str, text: str) -> Language:
    """Of a file that is run by its path."""
    first = text.partition("\n")[0] if text.startswith("#!") else ""
    if "python" in first or name.endswith(".py"):
        return "python"
    plain = not first and "." not in name.rpartition("/")[2] and "\0" not in text
    return "shell" if re.search(r"sh\b", first) or name.endswith("sh") or plain else "other"
