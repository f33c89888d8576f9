"""Folders that output should go into. A missing input gets none: that would only hide it."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.calls import Call
from toedac.experience.remedies.scene import Scene, finder
from toedac.storage.files.looking import text_of

_NAME_A_FILE = ("shell.no-folder-for-file", "workspace.no-output-folder", "workspace.not-moved")
_BEFORE_OUTPUT = (">", ">>", "&>", "&>>", ">|", "-o", "--output", "--out", "--outfile", "tee")
_UNKNOWN_TEXT = re.compile(r"\$(?:\w+|\{[^}]*\}|\([^)]*\))")
_CODE = re.compile(
    r'(?:^ *File "(?P<file>.*)", line (?P<line>\d{1,9}).*\n(?P<code> {4}.*\n)?|^(?P<marked>>.*\n))'
    r"(?P<carets> *[~^]+$)?",
    re.MULTILINE,
)
_OPENS_TO_WRITE = re.compile(
    r"""\b(?:open|ZipFile)\((?:[^()]|\([^()]*\))*?[,=] *["'][wax](?:[bt+]{0,2}|:\w+)["']"""
    r"""|\bopen\(["'][wax][bt+]{0,2}["']"""
)
_WRITES = re.compile(
    r"\.(?:write_text|write_bytes|touch|mkdir|save\w*|to_(?:csv|json|parquet|excel|pickle|html))\("
    r"|FileHandler\(|\bbasicConfig\("
)
_OPENS = re.compile(r"\bopen\((?![^)]*mode\b(?!=))(?!$)", re.MULTILINE)
_READS = re.compile(r"\b(?:read_\w+|load\w*|stat|listdir|scandir|chdir|Popen)\(")
_NODE_WRITES = re.compile(
    r"^ *at (?:async )?(?:Object\.)?(?:write|append)File(?:Sync)? \(node:"
    r"|event on WriteStream instance|syscall: 'mkdir'",
    re.MULTILINE,
)


@finder
def folder_for_output(scene: Scene) -> Iterator[Values]:
    rule, names = scene.diagnosis.rule, scene.named("path")
    if rule == "workspace.not-saved":
        saved = (call.option("-o", "--output") for call in scene.calls if call.program == "curl")
        names = [name for name in saved if name and "$" not in name]
    elif rule == "workspace.not-moved":
        names = names[1:] if scene.existing(names[0]) else []
    for name in names[:1]:
        naming = [call for call in scene.calls if not call.opened and _names(call, name)]
        if scene.checking and any(call.program in ("touch", "mkdir") for call in naming):
            return
        if rule == "workspace.no-target-folder" or _unpacks_into(naming, name):
            yield from missing_folder(scene, scene.locate(name))
        elif (
            rule in _NAME_A_FILE or (naming and _writes(naming[0], name)) or _redirects(scene, name)
        ):
            yield from _folder_of(scene, name, whole=name.endswith("/") and _copies(scene))


@finder
def folder_of_path(scene: Scene) -> Iterator[Values]:
    for name in scene.named("path")[:1]:
        yield from _folder_of(scene, name)


@finder
def folder_for_python(scene: Scene) -> Iterator[Values]:
    """The innermost frame that plainly reads or writes decides."""
    traceback = _around_cause(scene)[0][-20_000:]
    traceback = re.split(r"Traceback \(most|\n_{3,} .* _{3,}\n", traceback)[-1]
    for frame in reversed(list(_CODE.finditer(traceback))):
        code = _code_of(scene, frame)
        rest = _OPENS_TO_WRITE.sub("", code)
        if _READS.search(rest) or _OPENS.search(rest):
            return
        if rest != code or _WRITES.search(code):
            yield from folder_of_path(scene)
            return


def _code_of(scene: Scene, frame: re.Match[str]) -> str:
    """What the traceback marks. It shows nothing of `python -c`, and only a call's start."""
    code = frame["code"] or frame["marked"] or ""
    if frame["file"] == "<string>" and not code:
        statements = re.split(r"[;\n]", scene.command)
        named = [each for each in statements if any(n in each for n in scene.named("path"))]
        return "\n".join(named or statements)
    if code.endswith("(\n") and frame["file"]:
        for file in scene.existing(frame["file"]):
            return " ".join(text_of(file).splitlines()[int(frame["line"]) - 1 :][:4])
    carets = frame["carets"]
    return code[len(carets) - len(carets.lstrip()) : len(carets)] if carets else code


@finder
def folder_for_node(scene: Scene) -> Iterator[Values]:
    if _NODE_WRITES.search(_around_cause(scene)[2][:1000]):
        yield from folder_of_path(scene)


@finder
def folder_for_database(scene: Scene) -> Iterator[Values]:
    """Python's error has no path, but its traceback may show one."""
    calls = re.findall(r"""sqlite3\.connect\(["']([^"'\n:]+)["']""", scene.output + scene.command)
    only_reads = re.search(r"(?i)\bselect\b|-readonly", scene.command)
    if not only_reads or re.search(r"(?i)\bcreate\b", scene.command):
        for name in (scene.named("path") or calls)[-1:]:
            yield from _folder_of(scene, name)


def missing_folder(scene: Scene, folder: Path | None) -> Iterator[Values]:
    """Nothing if it is there, or if a file stands in its way."""
    if folder and not os.path.lexists(folder):
        nearest = next(above for above in folder.parents if os.path.lexists(above))
        if nearest.is_dir() and ".git" not in folder.relative_to(scene.workspace).parts:
            yield {"folder": scene.spelt(folder)}


def _folder_of(scene: Scene, name: str, whole: bool = False) -> Iterator[Values]:
    path = scene.locate(name)
    return missing_folder(scene, path if whole else path and scene.inside(path.parent))


def _around_cause(scene: Scene) -> tuple[str, str, str]:
    return scene.output.rpartition(scene.diagnosis.cause or "\0")


def _copies(scene: Scene) -> bool:
    return scene.diagnosis.cause.partition(":")[0] in ("cp", "mv", "install", "ln")


def _is(word: str, name: str) -> bool:
    """A variable or a substituted command in the word may be any text."""
    return word == name or ("$" in word and fnmatchcase(name, _UNKNOWN_TEXT.sub("*", word)))


def _redirects(scene: Scene, name: str) -> bool:
    """Bash has the same words for an output, an input and a program. Only the first may fit."""
    fitting = {
        before
        for call in scene.calls
        for before, word in zip(("<", *call.words), call.words, strict=False)
        if _is(word, name)
    }
    by_bash = re.search(rf": line \d+: {re.escape(name)}: ", scene.diagnosis.cause)
    return bool(by_bash and fitting & {">", ">>", "&>"}) and not fitting & {"<", ".", "source"}


def _names(call: Call, name: str) -> bool:
    exact = any(word.rpartition("=")[2] == name for word in call.words)
    return exact or any("/" in word and _is(word, name) for word in call.words)


def _writes(call: Call, name: str) -> bool:
    """Whether it has the name only where output goes."""
    packs = call.program == "tar" and _tar_mode(call) == "c"
    for before, word in zip(("", *call.words), call.words, strict=False):
        option, _, value = word.rpartition("=")
        archive = packs and re.fullmatch(r"-?[a-zA-Z]*f|--file", option or before)
        if _is(value, name) and (option or before) not in _BEFORE_OUTPUT and not archive:
            return False
    return call.program not in ("grep", "find", "test", "[") or "-o" not in call.words


def _unpacks_into(calls: list[Call], name: str) -> bool:
    return any(
        call.program == "tar"
        and _tar_mode(call) == "x"
        and call.option("-C", "--directory") == name
        for call in calls
    )


def _tar_mode(call: Call) -> str:
    modes = {"--create": "c", "--extract": "x"}
    flags = [
        w for n, w in enumerate(call.words[1:]) if re.fullmatch(f"-{'?' * (not n)}[a-zA-Z]+", w)
    ]
    letters = "".join([*flags, *(modes.get(word, "") for word in call.words)])
    return next((letter for letter in letters if letter in "cx"), "")
