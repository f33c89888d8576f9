"""What is known of common programs: which pass output on, and which answer a question."""

import re
from itertools import dropwhile
from typing import NamedTuple

from toedac.execution.scripts.tree import Command, Simple, Word, commands_in
from toedac.execution.scripts.wrappers import wrapper_length

FILTERS = (
    *("tee", "cat", "head", "tail", "less", "more", "sort", "uniq", "sed", "awk", "tr", "cut"),
    *("jq", "yq", "ts", "nl", "fold", "fmt", "column", "expand", "paste", "tac", "rev", "pv", "dd"),
    *("iconv", "dos2unix", "strings", "base64", "gzip", "xz", "zstd", "bzip2", "sponge", "logger"),
    *("bat", "ansi2txt", "ansi2html", "c++filt", "xcpretty", "xcbeautify", "go-junit-report"),
    *("col", "pr", "od", "xxd", "hexdump", "zcat", "gunzip", "ansifilter", "ccze", "pygmentize"),
)
DRAIN_SECONDS = 5.0
PRINTERS = ("echo", "printf")
SHELLS = ("sh", "bash", "dash")
_SEARCHES = ("grep", "egrep", "fgrep", "zgrep", "rg", "pgrep")
_TESTS = ("test", "[", "[[", "((", "which", "type", "hash", "id", "getent", *_SEARCHES)
_LISTERS = ("yes", "seq", "find", "ls", *PRINTERS, *FILTERS, *_SEARCHES)
_RUNNERS = re.compile(
    r"pytest|unittest|tox|nox|g?make|ninja|ctest|just|npm|pnpm|yarn|jest|vitest|mocha|tsc|cargo|go"
    r"|mvnw?|gradlew?|dotnet|rspec|rake|phpunit|bats|mypy|tests?|.*tests?\.(?:sh|py)"
)
_ASSIGNMENT = re.compile(r"\w+=")


class Invocation(NamedTuple):
    name: str = ""
    """The program, without its folder, and without wrappers such as `env` and `timeout`."""
    words: tuple[Word, ...] = ()
    """From the program on."""

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    def has(self, letters: str, *long: str) -> bool:
        """Whether one of these options is given."""
        option = re.compile(rf"-[A-Za-z]*[{letters}][A-Za-z\d]*")
        return any(option.fullmatch(word) or word in long for word in self.arguments)

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern, word) for word in self.arguments)


def call_of(command: Command) -> Invocation:
    words = command.words if isinstance(command, Simple) else []
    while words:
        name, rest = words[0].text.rpartition("/")[2], words[1:]
        if name == "command" and rest and rest[0].text in ("-v", "-V"):
            return Invocation("which", tuple(rest))
        own = wrapper_length([word.text for word in words])
        if not own or name == "xargs":  # Its input and its status are its own.
            return Invocation(re.sub(r"^[gm](?=awk$|sed$|head$|tail$)", "", name), tuple(words))
        rest = list(dropwhile(lambda word: _ASSIGNMENT.match(word.text), words[own:]))
        if not rest:
            return Invocation(name, tuple(words))
        words = rest
    return Invocation()


def is_filter(call: Invocation) -> bool:
    """Whether it succeeds whatever it reads, and does not count that as `wc` does."""
    if call.name in ("jq", "yq"):
        return not (call.has("e", "--exit-status") or call.mentions(r"\blength\b"))
    if call.name == "xargs":
        return all(word.startswith("-") or word in PRINTERS for word in call.arguments[:2])
    if call.name == "awk":
        return not call.mentions(r"\bexit\b(?!\s*[;}0])|\bEND\b.*(?:\bNR\b|\+\s*0)|\+[+=].*\bEND\b")
    if call.name in _SEARCHES:  # As one that only adds colours.
        return call.mentions(r"(?:^|\|)(?:[$^]|\.\*)(?:$|\\?\|)|^$") and not call.has("qcvl")
    if call.name.startswith("python"):
        return call.arguments[:2] == ["-m", "json.tool"]
    if call.name == "perl":
        return call.has("p") and not call.mentions(r"\b(?:exit|die)\b")
    return call.name in FILTERS or "PAGER" in call.name


def drops_lines(call: Invocation) -> bool:
    """`grep -v`, which is a filter unless its own status is asked for."""
    quiet = call.has("qc", "--quiet", "--count")
    return call.name in _SEARCHES and call.has("v", "--invert-match") and not quiet


def stops_reading(call: Invocation) -> bool:
    quits = {"sed": r"(?:^|[\d/;{\s])[qQ][\s0]*(?:[;}]|$)", "awk": r"\bexit\b"}.get(call.name)
    return call.name == "head" or bool(quits and call.mentions(quits))


def seconds_to_finish(producers: list[Command]) -> float:
    """How long they are given to end by themselves, once `head` has all that it wants."""
    calls = [call_of(each) for stage in producers for each in commands_in(stage)]
    names = (word.text.rpartition("/")[2] for call in calls for word in call.words[:3])
    simple = all(isinstance(stage, Simple) for stage in producers)
    if simple and all(call.name in _LISTERS for call in calls):
        return 0
    return float("inf") if any(map(_RUNNERS.fullmatch, names)) else DRAIN_SECONDS


def is_test(call: Invocation) -> bool:
    """Whether it does nothing but say yes or no."""
    asking = {"kill": "-0", "git": "--quiet", "cmp": "-s"}.get(call.name)
    return call.name in _TESTS or asking in call.arguments


def is_search(call: Invocation) -> bool:
    return call.name in _SEARCHES or (call.name == "git" and call.arguments[:1] == ["grep"])


def one_is_an_answer(call: Invocation, kept: bool) -> bool:
    """Whether exit code 1 is no failure. ``kept``: the script goes on to use what it printed."""
    if call.name in ("((", "let"):
        return call.mentions(r"\+\+|--|(?<![=!<>])=(?!=)")
    if is_search(call):
        return (kept or call.has("c", "--count")) and not call.has("q", "--quiet")
    if call.name == "expr":
        return kept
    return call.name == "read" or (kept and call.name in ("diff", "which"))


def script_of(command: Simple) -> Word | None:
    """The text that `eval` or another shell of the same user is given to run."""
    call = call_of(command)
    if call.name == "eval":
        return call.words[1] if len(call.words) == 2 else None
    if call.name not in SHELLS or any(word.text == "sudo" for word in command.words):
        return None
    words, inline = iter(call.words[1:]), False
    for word in words:
        if not word.text.startswith(("-", "+")):
            return word if inline else None
        if not word.text.startswith("--"):
            inline = inline or "c" in word.text
            if word.text.endswith(("o", "O")):
                next(words, None)
    documents = (redirect.document for redirect in command.redirects if not redirect.descriptor)
    return None if call.has("n") else next(filter(None, documents), None)


def opens_vi(command: Simple) -> bool:
    """With nothing to tell it what to do. It waits even without a terminal."""
    call = call_of(command)
    told = call.mentions(r"^[-+]") or any("<" in each.operator for each in command.redirects)
    return call.name in ("vi", "vim", "nvim", "view", "vimdiff", "editor") and not told


def hides_errors(command: Command) -> bool:
    """Whether its standard error is sent elsewhere, as that of a command that may well fail."""
    redirects = command.redirects if isinstance(command, Simple) else []
    return any(r.descriptor == "2" or r.operator.startswith("&") for r in redirects)
