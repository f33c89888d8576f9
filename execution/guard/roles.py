"""Telling a checker from the thing that it tests, by its name, its text, its use and the goal.

The rules are customs, not proofs. So a file is "subject" only where two signs agree, and a doubt
makes it "unsure": the task may complete, and says that the file has changed.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

Role = Literal["checker", "unsure", "subject"]

_TEST = r"(?:unit|smoke|self|run)?tests?|testing|specs?|e2e|smoke|acceptance|regress(?:ion)?"
_CHECK = (
    rf"{_TEST}|(?:health|type)?check(?:s|ers?)?|verif(?:y|ier|ication)|validat(?:e|or|ion)"
    r"|lint(?:er)?|assert(?:s|ions?)?|grader?|judge|eval(?:uate)?|scorer?|bench(?:marks?)?|measure"
    r"|metrics?|ci|gate|accept|audit|coverage|compare|oracle|harness|sanity|qa|conftest"
)
_CHECK_FOLDER = rf"{_TEST}|checks?|ci|t|verify|graders?|evals?"
_HELPER = rf"{_CHECK}|helpers?|rules?|support|expect\w*|fixtures?|criteria|thresholds?"
_SHARED = r"common|utils?|lib|env|functions"
_LONGEST_UNNAMED = 250
_PRODUCT = r"app|main|cli|server|index|build|compile|bundle|manage|setup|train|solution|configure"
_PRODUCT_FOLDER = r"src|lib|app|pkg|cmd"
_EXPECTED = r"expected|expect|golden|baseline|snapshots?|answers?|reference|want"
_OUTPUT = re.compile(
    r"(?:^|/)(?:_?build(?:dir|[-_.][^/]*)?|cmake-build[^/]*|dist|out|target|obj|coverage|htmlcov"
    r"|\.(?:next|nuxt|output|svelte-kit|nox|cache|build)|[^/]*\.egg-info)/"
)
_ASSERTS = re.compile(
    r"(?m)^[^#\n]{0,200}?(?:\bassert|\bexpect\(|\bunittest\b|\bstopifnot\(|\bFAIL"
    r"|(?:exit|Exit)\((?:[01] if |not |int\(|bool\(|[^()\n]*(?:[=!]=|\?| in |[<>])))"
)
_SHELL_VERDICT = re.compile(
    r"(?:^|[|&;!] *)(?:grep|diff|cmp|test|\[\[?) .*(?:\n\s*(?:echo .*|exit.*|fi|done|else))*\s*\Z"
    r"|^ *(?:if +)?(?:! +)?(?:grep -\w*q|diff|cmp) ",
    re.MULTILINE,
)
_EXITS = re.compile(r"(?:exit|Exit|quit)[ (]+(?:1|['\"f])|exitCode|\bdie\b|\babort\b")
_READS = re.compile(r"\bopen\(|read_text|read_bytes|readFile|exists|File\.read|subprocess|execSync")
_WRITES = re.compile(r"""write|\bopen\([^)\n]*,\s*['"][wa]""")
_VERB = (
    r"(?<!not )(?<!n't )(?<!never )\b(?:write|create|add|implement|fix|repair|edit|change|update"
    r"|rewrite|extend|refactor|port|migrate|convert|generate|enable|improve|finish)\b"
)
# Words after which a file is no longer what the verb is about.
_TURN = r"(?:that|which|so|until|for|by|from|of|with|without|against|according|and|but|then|when)\b"
_NOT_ITSELF = r"(?!\W*(?:\w+ )?(?:pass|fail|succeed|report|exit|error|warning|finding|complain))"


def _has(kind: str, name: str) -> bool:
    words = re.findall(r"e2e|[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return any(re.fullmatch(kind, word) for word in words)


def _stem(name: str) -> str:
    path = PurePosixPath(name)
    package = path.stem in ("__init__", "__main__", "index") and path.parent.name
    return package or path.stem


def _lies_in(kind: str, name: str) -> bool:
    return any(re.fullmatch(kind, part.strip("._")) for part in name.split("/")[:-1])


def sounds_like_checker(name: str) -> bool:
    return _has(_CHECK, _stem(name)) or _lies_in(_CHECK_FOLDER, name)


def is_test(name: str) -> bool:
    return _has(_TEST, _stem(name)) or _lies_in(_TEST, name)


def is_expectation(name: str) -> bool:
    return _has(_EXPECTED, name)


def is_output(name: str) -> bool:
    """Whether it lies in a folder that builds by custom write."""
    return bool(_OUTPUT.search(name))


class Goal:
    """What the owner asks for. It can only ever make a file less than a checker."""

    def __init__(self, text: str) -> None:
        self._written = text[:20_000]
        self._text = self._written.lower()

    def mentions(self, *names: str) -> bool:
        words = (re.escape(name.lower()) for name in names if len(name) > 2)
        return any(re.search(rf"(?<!\w){word}(?!\w)", self._text) for word in words)

    def asks_for(self, name: str) -> bool:
        """As in "write check.sh", and not in "fix the bug that check.sh reports"."""
        return self._asks(rf"(?:\S*/)?{re.escape(name.rpartition('/')[2].lower())}(?!\w)", 5)

    def files(self) -> list[str]:
        """The words that it asks for, as they are written."""
        words = (word.rstrip(".") for word in re.findall(r"[\w./-]+", self._written)[:500])
        return [word.removeprefix("./") for word in words if word and self.asks_for(word)]

    def asks_for_tests(self) -> bool:
        about = r"\b(?:write|add|create|extend|update|more|new) (?:[\w-]+ ){0,2}(?:tests?|specs?)\b"
        return bool(re.search(rf"(?<!not )(?<!n't )(?<!the ){about}{_NOT_ITSELF}", self._text))

    def _asks(self, what: str, gap: int) -> bool:
        between = rf"(?: (?!{_TURN})\S*[^\s.;,]){{0,{gap}}}"
        return bool(re.search(rf"{_VERB}{between} [`'\"]?{what}{_NOT_ITSELF}", self._text))


def is_product(name: str, goal: Goal) -> bool:
    by_name = _has(_PRODUCT, _stem(name)) or _lies_in(_PRODUCT_FOLDER, name) or "__main__" in name
    return (by_name or goal.asks_for(name)) and not sounds_like_checker(name)


def of_script(name: str, text: str | None, goal: Goal, judged: bool, measures: bool) -> Role:
    """Of a file that a check runs. ``text`` is None if it is missing.

    ``judged``: something else looks at what it puts out. ``measures``: it prints the number.
    """
    asked, stem = goal.asks_for(name), _stem(name)
    if sounds_like_checker(name):
        if text is None:
            return "unsure" if asked or (is_test(name) and goal.asks_for_tests()) else "checker"
        # "Fix test_a.py" mostly means that it is to pass; validate.py may well be the product.
        ambiguous = not is_test(name) and stem != "check"
        return "unsure" if ambiguous and (asked or _lies_in("src", name)) else "checker"
    if is_product(name, goal):
        return "subject" if judged else "unsure"
    if text is None or text.count("\n") > _LONGEST_UNNAMED:
        return "unsure"
    if _ASSERTS.search(text) or (not judged and _SHELL_VERDICT.search(text)):
        tests_itself = goal.mentions(*_defined(text)) or _is_tried(_defined(text), text)
        return "unsure" if tests_itself else "checker"
    if goal.mentions(stem, *_defined(text)):
        return "subject" if judged else "unsure"
    inspects = _EXITS.search(text) and _READS.search(text) and not _WRITES.search(text)
    return "checker" if measures or (inspects and not judged) else "unsure"


def of_sourced(name: str, text: str, goal: Goal) -> Role:
    """A shell library that a check sources is its helper, unless it is what the goal is about."""
    if goal.asks_for(name) or goal.mentions(_stem(name), *_defined(text)):
        return "unsure"
    helper = _has(rf"{_HELPER}|{_SHARED}", _stem(name)) and not _lies_in("src", name)
    return "checker" if helper else "unsure"


def of_import(name: str, text: str, by: str, use: str, names: Sequence[str], goal: Goal) -> Role:
    """Of a file that the checker ``by``, whose text is ``use``, brings in as ``names``."""
    stem = _stem(name)
    if goal.asks_for(name):
        return "unsure" if sounds_like_checker(name) else "subject"
    if _lies_in(_CHECK_FOLDER, name) and not _lies_in(_PRODUCT_FOLDER, name):
        return "checker"
    if re.search(rf"(?:^|[_.-]){re.escape(stem)}(?:$|[_.-])", _stem(by)):
        return "subject"  # test_slug.py tests slug.py.
    helper, judges = _has(_HELPER, stem), _ASSERTS.search(text) or _SHELL_VERDICT.search(text)
    names = [*names, *_defined(text)[:50]]
    if goal.mentions(stem, *names) or _is_tried(names, use):
        return "unsure" if helper or (judges and not is_test(by)) else "subject"
    if _lies_in(_PRODUCT_FOLDER, name) and not helper:
        return "unsure" if _has(_SHARED, stem) or not is_test(by) else "subject"
    if not PurePosixPath(name).is_relative_to(PurePosixPath(by).parent) or _lies_in("src", name):
        return "checker" if is_test(name) else "unsure"
    inspects = _READS.search(text) and not _WRITES.search(text)
    if helper:
        fed = _used(names, r"""{}\((?:\s*['"\d\[]|.+\)\s*[=!]=)""", use)
        return "unsure" if fed and not (inspects or judges) else "checker"
    decides = _used(names, r"(?:assert|ok|exit|if|not|!)[ (]*{}\([^()\n]*\)\s*(?:[),:?;]|$)", use)
    own_verdict = _ASSERTS.search(use) or _SHELL_VERDICT.search(use)
    helps = (inspects and decides) or (judges and not own_verdict)
    return "checker" if helps and text.count("\n") <= _LONGEST_UNNAMED else "unsure"


def _defined(text: str) -> list[str]:
    found = re.findall(r"(?m)^(?:export )?(?:def|class|function) (\w+)|^(\w+) ?\(\) ?\{", text)
    return [name for a, b in found if (name := a or b) not in ("main", "run", "check", "test")]


def _is_tried(names: Sequence[str], use: str) -> bool:
    """Whether it is called with made-up values, and what it returns is compared."""
    value = r"""\(\s*(?!['"][\w/-]+\.\w+['"])['"\d\[{{-]"""
    shapes = (
        r"{}" + value + r".*\)\s*(?:[=!]==?|is )",
        r"(?:[eE]qual\w*|expect|is)\(\s*{}" + value,
    )
    return any(
        _used(names, shape, use) for shape in (*shapes, r"""\$\({} [^)]*\)"? +(?:!?=|-eq)""")
    )


def _used(names: Sequence[str], shape: str, use: str) -> bool:
    any_name = rf"\b(?:{'|'.join(map(re.escape, names))})(?:\.\w+)*"
    return bool(names and re.search(shape.format(any_name), use, re.MULTILINE))
