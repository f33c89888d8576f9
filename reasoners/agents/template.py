"""Any program, through a shell command with {prompt} or {prompt_file} in it.

The prompt is never part of the command. A placeholder becomes a reference to a variable, in the
form that suits the quotes around it.
"""

import re
from datetime import UTC, datetime

from toedac.domain.errors import BadInput
from toedac.domain.text import clean
from toedac.engine.reasoning.agent import TurnRequest, TurnResult
from toedac.engine.reasoning.reasoner import Measure
from toedac.experience.diagnosis.outages import nothing_but_a_limit
from toedac.reasoners.agents.shell import program_of, prompt_path

_SAID = 2000
_VARIABLES = {"{prompt}": "${toedac_prompt}", "{prompt_file}": "${TOEDAC_PROMPT_FILE}"}
_REFERENCES = {"'": "'\"{}\"'", '"': "{}"}
_PLACEHOLDER = r"(?<!\$)\{prompt(?:_file)?\}"
_IN_SINGLE_QUOTES = re.compile(rf"{_PLACEHOLDER}|.", re.DOTALL)
_IN_DOUBLE_QUOTES = re.compile(rf"{_PLACEHOLDER}|\\.|\$\(|.", re.DOTALL)
_UNQUOTED = re.compile(rf"{_PLACEHOLDER}|\\.|\$\(|<<|(?<![^\s;&|(])#[^\n]*|.", re.DOTALL)
_TOKENS = {"'": _IN_SINGLE_QUOTES, '"': _IN_DOUBLE_QUOTES}
# The start of a command whose current word is a script for another shell.
_WORD = r"""(?:[^\s'"\\;&|]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*"""
_OPEN_WORD = rf"""{_WORD}(?:'[^']*|"(?:[^"\\]|\\.)*)?"""
_SCRIPT = re.compile(
    rf"(?:\b(?:ba|da|k|z)?sh(?:\s+-\S+)*\s+-\w*c\w*\s+"
    rf"|(?:^|[;&|(\n])\s*eval\s+(?:{_WORD}[ \t])*){_OPEN_WORD}\Z",
    re.DOTALL,
)


class CommandAgent:
    measures: tuple[Measure, ...] = ()
    takes_grant = streams = False

    def __init__(self, template: str) -> None:
        self._script, self._used = _fill(template)
        self.program = program_of(template)

    def command(self, turn: TurnRequest) -> str:
        lines = [f"export TOEDAC_PROMPT_FILE={prompt_path(turn)}"]
        if "{prompt}" in self._used:
            lines.append('toedac_prompt=$(cat "$TOEDAC_PROMPT_FILE") || exit')
        if not self._used:
            lines.append('exec <"$TOEDAC_PROMPT_FILE"')
        return "\n".join([*lines, self._script])

    def tell(self, line: str) -> str:
        return line

    def read(self, turn: TurnRequest, output: str) -> TurnResult:
        said = clean(output.strip()[-_SAID:])
        report = nothing_but_a_limit(said, datetime.now(UTC))  # Some then exit with 0.
        return TurnResult(said=said, error=said if report else None, report=report)


def _fill(template: str) -> tuple[str, set[str]]:
    pieces: list[str] = []
    used: set[str] = set()
    nesting, position = [""], 0
    while token := _TOKENS.get(nesting[-1], _UNQUOTED).match(template, position):
        text = token[0]
        if text in _VARIABLES:
            _refuse_if_unsafe(text, template[:position], after_here_document="<<" in pieces)
            used.add(text)
            text = _REFERENCES.get(nesting[-1], '"{}"').format(_VARIABLES[text])
        else:
            _follow(nesting, text)
        pieces.append(text)
        position = token.end()
    return "".join(pieces), used


def _follow(nesting: list[str], token: str) -> None:
    """Keep track of the quotes and substitutions that are open, by what closes each."""
    inside = nesting[-1]
    if token == inside:
        nesting.pop()
    elif inside == "'":
        return
    elif token == "$(" or (token == "(" and inside != '"'):
        nesting.append(")")
    elif token == "`" or (token in ("'", '"') and inside != '"'):
        nesting.append(token)


def _refuse_if_unsafe(placeholder: str, before: str, after_here_document: bool) -> None:
    advice = 'read the file "$TOEDAC_PROMPT_FILE" there instead'
    if after_here_document:
        raise BadInput(f"an agent's command cannot have {placeholder} after <<; {advice}")
    if placeholder == "{prompt}" and _SCRIPT.search(before):
        raise BadInput(f"an agent's command would run the text of {{prompt}} as a script; {advice}")
