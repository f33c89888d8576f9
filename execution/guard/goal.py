"""What the owner's words ask for. They settle doubts, and never free what is plainly a checker."""

import re

_VERB = (
    r"\b(?:write|create|add|implement|fix|repair|edit|change|update"
    r"|rewrite|extend|refactor|port|migrate|convert|generate|enable|improve|finish)\b"
)
# From here to the end of the sentence, the words say what not to do.
_FORBIDDEN = re.compile(
    r"(?:(?:\b(?:not|never|without|avoid|no|dont|cannot)|n['\u2019]t)\b(?:,? (?!and )[\w-]+){0,5}? "
    r"(?:edit|modif|chang|touch|alter|add|writ|rewrit|creat|updat|delet|remov|weaken|new\b)"
    r"|\b(?:leave|keep) (?:\S+ ){1,4}(?:alone|as|un\w+ed|intact)\b|\b(?:but|and|,) not\b)"
    r".*?(?=[.;!?](?:\s|$)|, (?:and|but|then) |$)"
    r"|\b(?:pass(?:es|ing)?|satisf\w+|using|against) (?:the )?\S*[^\s.;,]",
    re.IGNORECASE | re.MULTILINE,
)
# Words after which a file is no longer what the verb is about.
_TURN = (
    r"(?:that|which|so|until|for|by|from|of|with|without|according|and|but|then|when|\w+ed in)\b"
)
# "Make check.sh pass" is about something else than check.sh.
_ITSELF = (
    r"(?!(?:\.\w+)?\W*(?:\w+ )?(?:pass|succeed|green|happy|report|exit|warning|finding|complain))"
)
_TESTS = (
    rf"(?<!the )\b(?:(?:write|add|create|extend|update|more|new) (?:the )?"
    rf"(?:(?!{_TURN}|the )[\w-]+ ){{0,3}}"
    r"|(?:with|and|including) (?:its |their |unit |a |regression )*)(?:tests?|specs?)\b(?![/.]\w)"
)
_LONGEST = 5_000


class Goal:
    def __init__(self, text: str) -> None:
        self._text = _FORBIDDEN.sub(";", text[:_LONGEST])

    def mentions(self, *names: str) -> bool:
        words = (re.escape(name).replace("_", "[_ -]") for name in names if len(name) > 2)
        return any(self._says(rf"(?<!\w){word}(?!\w)") for word in words)

    def hints_at(self, stem: str) -> bool:
        """As "a script that validates" does at validate.py, and "a health check" at healthcheck."""
        letters = re.sub(r"[\W_]", "", stem)
        start = letters[: max(5, len(letters) - 2)]
        return len(start) > 3 and self._says(rf"\b{'[ _-]?'.join(start)}\w*+")

    def asks_for(self, name: str) -> bool:
        """As in "write check.sh", and not in "fix the bug that check.sh reports"."""
        base = name.rpartition("/")[2]
        if base.lower() not in self._text.lower():
            return False
        between = rf"(?: (?!{_TURN})\S*[^\s.;,]){{0,5}}"
        return self._says(
            rf"{_VERB}{between} [`'\"]?(?:\S*/)?{re.escape(base)}(?!\w|\W*(?:fail|error))"
        )

    def asks_for_tests(self) -> bool:
        return self._says(rf"{_TESTS}(?! fail)")

    def files(self) -> list[str]:
        """The words that may be names of files."""
        words = re.findall(r"[\w./-]+", self._text)
        return [word.rstrip(".").removeprefix("./") for word in dict.fromkeys(words)]

    def _says(self, shape: str) -> bool:
        return bool(re.search(shape + _ITSELF, self._text, re.IGNORECASE))
