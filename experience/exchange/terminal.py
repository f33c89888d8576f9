"""Commands that an agent typed into a terminal. Its log has screens, and no exit codes."""

import re
from collections.abc import Iterator, Sequence

from toedac.domain.shell import simple_commands
from toedac.experience.diagnosis.causes import looks_like_error, read
from toedac.experience.exchange.mining import LoggedStep, failed, only_looks

_PROMPT = re.compile(
    r"(?:\([\w.-]{1,64}\) )?"
    r"(?:[\w.-]{1,32}@[\w.-]{1,64}:[~/][^\s#$]{0,500}|bash-[\d.]+)[#$](?: |$)",
    re.MULTILINE,
)
_HEADING = re.compile(r"^(?:(?P<new>New Terminal Output)|Current Terminal Screen):\n", re.MULTILINE)
_KEY = re.compile(r"[CM]-.|Enter|Escape|Tab|Up|Down")
_MOST_WAITING, _LAST_LINES = 50, 3


def is_screen(text: str) -> bool:
    return bool(_HEADING.search(text) or _PROMPT.search(text))


class Terminal:
    """A command has ended once a prompt follows it, which may be several screens later."""

    def __init__(self) -> None:
        self._typed: list[str] = []
        self._open = ""

    def read(self, keystrokes: Sequence[str], screen: str) -> list[LoggedStep]:
        """The commands that are now seen to have ended. A batch of them shares one screen."""
        for keys in keystrokes:
            self._type(keys)
        return self._show(screen)

    def _type(self, keystrokes: str) -> None:
        lines = [line.strip() for line in keystrokes.splitlines() if line.strip()]
        apart = "<<" not in keystrokes and all(map(simple_commands, lines))
        commands = lines if apart else [keystrokes.strip()]
        self._typed += [command for command in commands if not _KEY.fullmatch(command)]
        del self._typed[:-_MOST_WAITING]

    def _show(self, screen: str) -> list[LoggedStep]:
        heading = _HEADING.search(screen)
        screen = screen[heading.end() :] if heading else screen
        # New output begins with the last line of the screen before.
        before = self._open.rstrip().rpartition("\n")[0] if heading and heading["new"] else ""
        text = f"{before}\n{screen.removeprefix(chr(10))}"
        prompts = list(_PROMPT.finditer(text))
        self._open = text[prompts[-1].start() :] if prompts else ""
        parts = _PROMPT.split(text)[1:]
        steps: list[LoggedStep] = []
        waiting, self._typed = self._typed, []
        last = len(parts) - 1
        # From the end, since a whole screen may still show earlier runs of the same command.
        for command in reversed(waiting):
            place = next((n for n in reversed(range(len(parts))) if _echoes(parts[n], command)), -1)
            if place == last or (place < 0 and len(parts) > last):
                self._typed.insert(0, command)
            elif place >= 0:
                steps[:0] = judged(command, _output(parts[place], command))
            parts = parts[:place] if place >= 0 else parts
        return steps


def judged(command: str, output: str) -> Iterator[LoggedStep]:
    """By what it printed alone."""
    if re.search(r"\^[CZ]$|^\^[CZ]", output, re.MULTILINE):
        return
    reading = read(output)
    worrying = any(map(looks_like_error, reading.lines[-_LAST_LINES:]))
    # An error in a file that is shown is not the command's own.
    quoted = only_looks(command) and not output.startswith(f"{command.split()[0]}: ")
    if quoted or not (reading.decider or worrying):
        yield LoggedStep("passed", command)
    else:
        yield failed(command, output) if reading.decider else LoggedStep("ran", command)


def _echoes(part: str, command: str) -> bool:
    return _echo(command).match(part) is not None


def _output(part: str, command: str) -> str:
    rest = _echo(command).sub("", part, count=1)
    return (re.sub(r"\A(?:\n>.*)+", "", rest) if "\n" in command else rest).strip()


def _echo(command: str) -> re.Pattern[str]:
    """Its first line, wherever the screen's edge has broken it."""
    letters = re.sub(r"\s", "", command.partition("\n")[0])
    return re.compile(r"\A\s*" + r"\s*".join(map(re.escape, letters)) + r" *(?=\n|\Z)")
