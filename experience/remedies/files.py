"""Files that an archive, an editor or a fresh checkout leaves unfit to use."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from toedac.experience.fixes.slots import Values
from toedac.experience.remedies.calls import SHELLS
from toedac.experience.remedies.scene import Scene, finder
from toedac.storage.files.looking import bytes_of, text_of

_EXAMPLES = ("example", "sample", "template", "dist", "default")
_ENV = re.compile(r"\.env(?:\.\w+)?")


@finder
def program_without_mode(scene: Scene) -> Iterator[Values]:
    for name in scene.named("path", "command")[:1]:
        for file in scene.existing(name if "/" in name else f"node_modules/.bin/{name}"):
            start = bytes_of(file, 8).removeprefix(codecs.BOM_UTF8)
            program = start.startswith((b"#!", b"\x7fELF")) or (
                start and file.suffix in ("", ".sh")
            )
            if program and not file.stat().st_mode & 0o100 and _was_started(scene, file):
                yield {"file": scene.spelt(file)}


def _was_started(scene: Scene, file: Path) -> bool:
    """A file that may not be written gives the same words."""
    redirected = any(
        call.program in (">", ">>") and call.words[1].endswith(file.name) for call in scene.calls
    )
    by_a_program = re.search(r"in _execute_child|fork/exec |Cannot run program", scene.output)
    by_the_shell = scene.diagnosis.rule == "shell.not-executable" and not redirected
    by_a_wrapper = any(call.script == file and "/" in call.words[0] for call in scene.calls)
    return by_the_shell or by_a_wrapper or bool(by_a_program)


@finder
def script_with_crlf(scene: Scene) -> Iterator[Values]:
    for file, content in _scripts(scene):
        if content.partition(b"\n")[0].endswith(b"\r"):
            yield {"file": scene.spelt(file)}


@finder
def script_with_mark(scene: Scene) -> Iterator[Values]:
    for file, content in _scripts(scene):
        if content.startswith(codecs.BOM_UTF8):
            yield {"file": scene.spelt(file)}


def _scripts(scene: Scene) -> Iterator[tuple[Path, bytes]]:
    """Those that the shell complained of. One with a payload would not survive an edit."""
    shows_cr = scene.diagnosis.rule == "shell.crlf" or "\\r'" in scene.diagnosis.cause
    scripts = filter(None, (call.script for call in scene.calls))
    found = [script for script in scripts if shows_cr or f"{script.name}: " in scene.output]
    for name in re.findall(r"^(?:\S*sh: (?:\d+: )?)?([\w./-]+): ", scene.output[-2000:], re.M)[-3:]:
        found += [file for file in scene.existing(name) if file.suffix in (".sh", ".bash")]
    through_a_shell = [call.script for call in scene.calls if call.program in SHELLS]
    for file in dict.fromkeys(found):
        real = scene.inside(Path(os.path.realpath(file)))
        if real and b"\0" not in (content := bytes_of(real)):
            has_interpreter = content.removeprefix(codecs.BOM_UTF8).startswith(b"#!")
            if has_interpreter or file in through_a_shell or real.suffix in (".sh", ".bash"):
                yield real, content


@finder
def example_of_env(scene: Scene) -> Iterator[Values]:
    for name in scene.named("path", "command", "name"):
        if _ENV.fullmatch(name.rpartition("/")[2]):
            yield from (values for _, values in _examples(scene, name))
    for variable in scene.named("variable"):
        sets_it = re.compile(rf"""^(?:export )?{re.escape(variable)} *= *["']?[^\s"'#]""", re.M)
        yield from (v for file, v in _examples(scene, ".env") if sets_it.search(text_of(file)))


@finder
def example_of_settings(scene: Scene) -> Iterator[Values]:
    for name in scene.named("path")[:1]:
        yield from (values for _, values in _examples(scene, name))


def _examples(scene: Scene, name: str) -> Iterator[tuple[Path, Values]]:
    file = scene.locate(name)
    if file is None or os.path.lexists(file) or scene.looks_at(file):
        return
    for kind in _EXAMPLES:
        names = (f"{file.name}.{kind}", f"{file.name}-{kind}", f"{file.stem}.{kind}{file.suffix}")
        for example in map(file.with_name, (*names, f"{file.name.lstrip('.')}.{kind}")):
            if example.is_file() and scene.inside(example):
                yield example, {"example": scene.spelt(example), "file": scene.spelt(file)}
                return
