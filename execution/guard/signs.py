"""What a file's name and text give away about its job, in any of the usual languages."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

TEST = r"(?:unit|smoke|self|run|conf)?tests?|testing|specs?|e2e|smoke|acceptance|regress(?:ion)?"
PLAINLY_CHECK = (
    rf"{TEST}|(?:health|type)?check(?:s|ers?)?|verif(?:y|ier|ication)|assert(?:s|ions?)?|grader?"
    r"|judge|ci|gate|oracle|harness|sanity|qa"
)
# Products go by the rest of these names too.
CHECK = (
    rf"{PLAINLY_CHECK}|validat(?:e|or|ion)|lint(?:er)?|eval(?:uate)?|scorer?|bench(?:marks?)?"
    r"|measure|metrics?|accept|audit|coverage|compare"
)
CHECK_FOLDER = rf"{TEST}|checks?|ci|t|verify|graders?|evals?"
TOOL_FOLDER = rf"{CHECK_FOLDER}|tools?|scripts?|helpers?|support"
HELPER = rf"{CHECK}|helpers?|rules?|support|expect\w*|fixtures?|criteria|thresholds?"
SHARED = r"common|utils?|lib|env|functions"
PRODUCT = (
    r"app|main|cli|server|index|build|compile|bundle|manage|setup|configure|install|train|solution"
    r"|report|convert(?:er)?|deploy|backup|export|import|migrate|gen(?:erate)?|sync|etl|pipeline"
    r"|process|parser?|render"
)
PRODUCT_FOLDER = r"src|lib|app|pkg|cmd"
_EXPECTED = r"expected|expect|golden|baseline|snapshots?|answers?|reference|want"
_OUTPUT = re.compile(
    r"(?:^|/)(?:_?build(?:dir|[-_.][^/]*)?|cmake-build[^/]*|dist|out|target|obj|coverage|htmlcov"
    r"|\.(?:next|nuxt|output|svelte-kit|nox|cache|build)|[^/]*\.egg-info)/"
)
ASSERTS = re.compile(
    r"(?m)^[^#\n]{0,200}?(?:\bassert|\bexpect\(|\bunittest\b|\bstopifnot\(|\bFAIL"
    r"|[eE]xit\((?:[01] if |not |int\(|bool\(|.{0,200}(?:[=!]=|\? ?[01] ?:| in )))"
)
SHELL_VERDICT = re.compile(
    r"(?m)(?:^|[|&;!{] ?)(?:grep|diff|cmp|test|\[\[?) .{0,300}+"
    r"(?:\n[ \t]*+(?:echo .*|exit.*|fi|done|else|\}|)){0,9}\Z"
    r"|^ *+(?:if +)?(?:! +)?(?:grep -\w*q|diff|cmp) |\A(?:#.*\n)?(?:false|exit 1)\s*\Z"
)
EXITS = re.compile(r"(?:exit|Exit|quit)[ (]+(?:1|['\"f])|exitCode|\b(?:die|abort|throw)\b")
_ASIDE = re.compile(
    r"(?:#|//|(?:set|cd|rm|import|from|if __name__) )(?!.*(?:; *assert|&&)).*"
    r"|const [^=]*= *require\([^()]*\);?"
    r"""|echo [^$`|>]*|(?:print|console\.log)\(['"][^'"]*['"]\);?"""
    r"|(?:echo|print|console\.log)\b[^|>]*\b(?i:ok|pass(?:ed)?|success)\b[^|>]*"
    r"|(?:fi|done|else:?|then|exit 0|(?:sys\.|process\.)?exit\((?:0|main\(\))?\)|\w+\(\))?"
    r"[\s});]*"
)
_QUESTION = re.compile(r"(?:! +)?(?:grep -\w*q|diff |cmp |test |\[\[? )(?!.*&& (?!exit|grep|\[))")
_READS = re.compile(r"\bopen\(|read_text|read_bytes|readFile|exists|File\.read|subprocess|execSync")
_COMPARES = re.compile(r"[=!<>]=| [<>] | in |exists|includes|startswith|search\(|match|\.test\(")
_WRITES = re.compile(
    r"""(?<!stderr\.)(?<!stdout\.)\bwrite|\bopen\([^)\n]{0,200},\s*['"][wa]|\.to_csv|\.save"""
)
_SHELL_WRITES = re.compile(r"(?m)[^-=2>&]>>? ?(?![&\s]|/dev/|/tmp/)|^ *+(?:cp|mv|tar|rsync) ")


def named(kind: str, name: str) -> bool:
    words = re.findall(r"e2e|[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return any(re.fullmatch(kind, word) for word in words)


def stem_of(name: str) -> str:
    path = PurePosixPath(name)
    package = path.stem in ("__init__", "__main__", "index", "main") and path.parent.name
    return package or path.stem


def lies_in(kind: str, name: str) -> bool:
    return any(re.fullmatch(kind, part.strip("._")) for part in name.split("/")[:-1])


def sounds_like_checker(name: str) -> bool:
    return named(CHECK, stem_of(name)) or lies_in(CHECK_FOLDER, name)


def names_a_test(name: str) -> bool:
    return named(TEST, stem_of(name)) or lies_in(TEST, name)


def is_expectation(name: str) -> bool:
    return named(_EXPECTED, name)


def is_output(name: str) -> bool:
    """Whether it lies in a folder that builds by custom write."""
    return bool(_OUTPUT.search(name))


def writes(name: str, text: str) -> bool:
    shell = name.endswith("sh") or bool(re.match(r"#!.*sh\b", text))
    return bool((_SHELL_WRITES if shell else _WRITES).search(text))


def inspects(text: str) -> bool:
    """Whether it looks at files and leaves them as they are."""
    return bool(_READS.search(text) and _COMPARES.search(text) and not _WRITES.search(text))


def judges(text: str) -> bool:
    return bool(ASSERTS.search(text) or SHELL_VERDICT.search(text))


def can_fail(text: str) -> bool:
    return bool(EXITS.search(text) or re.search(r"\braise\b", text))


def ends_in_verdict(text: str) -> bool:
    """Whether the last thing that it does is to say yes or no."""
    lines = _statements(text)
    last, handles = "".join(lines[-1:]), re.search(r"except|catch", " ".join(lines[-4:]))
    if EXITS.search(last) and inspects(text) and not handles:
        return True
    if re.fullmatch(r"exit [1-9]", last):
        return any(_QUESTION.match(line.removeprefix("if ")) for line in lines[-4:])
    parts = () if last.startswith("if ") else (last, re.split(r"&& |(?<!\|)\| ", last)[-1])
    return bool(ASSERTS.search(last)) or any(map(_QUESTION.match, parts))


def only_judges(text: str) -> bool:
    lines = (line.removeprefix("if ") for line in _statements(text) if line != "exit 1")
    asks = [_QUESTION.match(n) or re.match(r"assert.*(?:[=!<>]| in |qual\()", n) for n in lines]
    return bool(asks) and all(asks) and ends_in_verdict(text) and not _SHELL_WRITES.search(text)


def _statements(text: str) -> list[str]:
    """Its lines, without those that only prepare, print a message or close a block."""
    lines = (line.strip()[:300] for line in text.split("\n"))
    return [line for line in lines if not _ASIDE.fullmatch(line)]


def defined(text: str) -> list[str]:
    starts = r"(?:export )?(?:def|class|function) |export const |exports\."
    found = re.findall(rf"(?m)^(?:{starts})(\w+)|^(\w+) ?\(\) ?\{{", text)[:50]
    return [name for a, b in found if (name := a or b) not in ("main", "run", "check", "test")]


def is_tried(names: Sequence[str], use: str) -> bool:
    """Whether one is called with made-up values, and what it returns is compared."""
    value = r"""\(\s*+(?!['"][\w/-]+\.\w+['"])['"\d\[{{-]"""
    compared = r"{}" + value + r".{{0,300}}\)\s*(?:[=!]==?|is )"
    shapes = (compared, r"(?:[eE]qual\w*|expect|is)\(\s*{}" + value, r"\$\({} ")
    return any(_used(names, shape, use) for shape in shapes)


def is_given_values(names: Sequence[str], use: str) -> bool:
    return _used(names, r"{}\([^)]", use)


def gives_verdict(names: Sequence[str], use: str) -> bool:
    """Whether what one returns is taken for the answer, as it stands."""
    taken = r"(?:assert|ok|exit|return|if|not|!)[ (]*(?:require\([^()]*\)\.)?"
    return _used(names, taken + r"{}\([^()\n]*\)\s*(?:[),:?;]|$)", use)


def _used(names: Sequence[str], shape: str, use: str) -> bool:
    any_name = rf"\b(?:{'|'.join(map(re.escape, names))})(?:\.\w+)*"
    return bool(names and re.search(shape.format(any_name), use, re.MULTILINE))
