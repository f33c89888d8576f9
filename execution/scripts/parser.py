"""The grammar of sh and bash.

Not tree-sitter's: that joins some valid lines into one command without a word, and a command that
is not seen would be a failure that is not seen.
"""

import re
from typing import NamedTuple

from toedac.execution.scripts.tree import (
    Block,
    Chain,
    Command,
    Compound,
    Function,
    Pipeline,
    Redirect,
    Simple,
    Word,
    end_of,
)
from toedac.execution.scripts.words import NotAScript, WordReader

_END = r"(?=[ \t\n;&|<>()]|\\\n|\Z)"
_CLOSER = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_END}|\)|;;|;&|\Z")
_KEYWORD = re.compile(
    rf"(?:if|then|elif|else|fi|while|until|for|select|in|do|done|case|esac|function|[{{}}!]|\[\[){_END}"
)
_TIME = re.compile(r"time(?:[ \t]+-p)?[ \t]+(?![ \t-])")
_REDIRECT = re.compile(r"(\d*|\{\w+\})(<<<|<<-|<<|<>|<&|>&|>>|>\||[<>](?!\())|()(&>>?)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(\[.*\])?(\+)?=", re.ASCII)
_BRACKETS = re.compile(r"\([ \t]*\)")
_JOINER = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|&|\|(?!\|)")
_SEPARATOR = re.compile(r";(?![;&])|&")
_ARM_END = re.compile(r";;&|;;|;&")
_TEST_OPERATOR = re.compile(r"[&|<>()]")


class ParsedScript(NamedTuple):
    text: str
    block: Block
    syntax: str | None
    """The first piece of grammar that only bash has."""


def parse(text: str) -> ParsedScript:
    """Raises ``NotAScript``."""
    parser = _Parser(text)
    try:
        block = parser.block()
    except RecursionError:
        raise NotAScript("it is nested too deeply") from None
    if parser.at < len(text):
        parser.fail()
    return ParsedScript(text, block, parser.needs_bash)


class _Parser(WordReader):
    def block(self) -> Block:
        block = Block(self.at, self.at, [])
        self.skip(lines=True)
        while not _CLOSER.match(self.text, self.at):
            block.chains.append(chain := self._chain())
            separator = self.take(_SEPARATOR)
            chain.background = bool(separator and separator[0] == "&")
            if not (separator or self.sees("\n") or _CLOSER.match(self.text, self.at)):
                self.fail()
            self.skip(lines=True)
        block.end = self.at
        return block

    def _chain(self) -> Chain:
        chain = Chain(self.at, self.at, [self._pipeline()], [])
        while joiner := self.take(_JOINER):
            self.skip(lines=True)
            chain.operators.append(joiner[0])
            chain.pipelines.append(self._pipeline())
        chain.end = chain.pipelines[-1].end
        return chain

    def _pipeline(self) -> Pipeline:
        start, negated, timed = self.at, False, False
        while (time := self.take(_TIME)) or self._keyword("!"):
            negated, timed = negated != (not time), timed or bool(time)
            self.skip()
        stages = [self._command()]
        while pipe := self.take(_PIPE):
            if pipe[0] == "|&":
                self.bash("|&")
            self.skip(lines=True)
            stages.append(self._command())
        return Pipeline(start, end_of(stages[-1]), stages, negated, timed)

    def _keyword(self, *wanted: str) -> str | None:
        found = _KEYWORD.match(self.text, self.at)
        if not found or found[0] not in wanted:
            return None
        self.at = found.end()
        return found[0]

    def _until_keyword(self, keyword: str) -> Block:
        block = self.block()
        if not (block.chains and self._keyword(keyword)):
            self.fail()
        return block

    def _command(self) -> Command:
        start = self.at
        command: Simple | Compound
        if self.sees("((") and (sum_ := self.arithmetic()):
            self.bash("((")
            command = Simple(start, self.at, words=[Word(start, start + 2, "((", "(("), sum_])
        elif self._keyword("[["):
            command = self._test(start)
        elif self._keyword("function"):
            self.bash("function")
            self.skip()
            return self._function(start, self.word() or self.fail())
        elif kind := "(" if self.sees("(") else self._keyword(*_OPENERS):
            command = Compound(start, start, kind)
            _OPENERS.get(kind, _Parser._subshell)(self, command)
            command.end = self.at
        elif _CLOSER.match(self.text, self.at):
            self.fail()
        else:
            return self._simple()
        self.skip()
        while redirect := self._redirect():
            command.redirects.append(redirect)
            self.skip()
        return command

    def _simple(self) -> Simple | Function:
        command = Simple(self.at, self.at)
        while part := self._redirect() or self.word():
            command.end = part.end
            self.skip()
            if isinstance(part, Redirect):
                command.redirects.append(part)
            elif not command.words and (assigned := _ASSIGNMENT.match(part.bare)):
                if any(assigned.groups()):
                    self.bash(assigned[0].replace("\0", "…"))
                command.assignments.append(part)
            elif part.start == command.start and _BRACKETS.match(self.text, self.at):
                return self._function(command.start, part)
            else:
                command.words.append(part)
        return command if command.end > command.start else self.fail()

    def _redirect(self) -> Redirect | None:
        if not (found := self.take(_REDIRECT)):
            return None
        descriptor, operator = found[1] or "", found[2] or found[4]
        self.skip()
        target = self.word() or self.fail()
        to_file = operator == ">&" and not (target.expansions or re.fullmatch(r"\d|-", target.text))
        if operator in ("<<<", "&>", "&>>") or to_file or descriptor.startswith("{"):
            self.bash(found[0])
        redirect = Redirect(found.start(), target.end, descriptor, operator, target)
        if operator in ("<<", "<<-"):
            self.awaited.append(redirect)
        return redirect

    def _function(self, start: int, name: Word) -> Function:
        if not name.bare.isidentifier():
            self.bash(f"{name.text}()")
        self.skip()
        self.take(_BRACKETS)
        self.skip(lines=True)
        body = self._command()
        return Function(start, end_of(body), name.text, body)

    def _test(self, start: int) -> Simple:
        self.bash("[[")
        words = [Word(start, self.at, "[[", "[[")]
        while words[-1].bare != "]]":
            # In a pattern after =~, a # does not start a comment.
            if self.sees(" ", "\t", "\n"):
                self.skip(lines=True)
            if word := self.word():
                words.append(word)
            elif not (self.take(_TEST_OPERATOR) or self.sees(" ", "\t", "\n")):
                self.fail()
        return Simple(start, words[-1].end, words=words)

    def _subshell(self, command: Compound) -> None:
        self.at += 1
        command.bodies.append(self.block())
        if not (command.bodies[0].chains and self.sees(")")):
            self.fail()
        self.at += 1

    def _group(self, command: Compound) -> None:
        command.bodies.append(self._until_keyword("}"))

    def _if(self, command: Compound) -> None:
        while not command.bodies or self._keyword("elif"):
            command.conditions.append(self._until_keyword("then"))
            command.bodies.append(self.block())
        if self._keyword("else"):
            command.bodies.append(self.block())
        if not self._keyword("fi"):
            self.fail()

    def _while(self, command: Compound) -> None:
        command.conditions.append(self._until_keyword("do"))
        command.bodies.append(self._until_keyword("done"))

    def _for(self, command: Compound) -> None:
        self.skip()
        if command.kind == "select" or self.sees("(("):
            self.bash("for ((" if self.sees("((") else "select")
        command.words.append((self.arithmetic() if self.sees("((") else self.word()) or self.fail())
        self.skip(lines=True)
        if self._keyword("in"):
            self.skip()
            while word := self.word():
                command.words.append(word)
                self.skip()
        self.take(_SEPARATOR)
        self.skip(lines=True)
        opening = self._keyword("do", "{") or self.fail()
        command.bodies.append(self._until_keyword("done" if opening == "do" else "}"))

    def _case(self, command: Compound) -> None:
        self.skip()
        command.words.append(self.word() or self.fail())
        self.skip(lines=True)
        if not self._keyword("in"):
            self.fail()
        self.skip(lines=True)
        while not self._keyword("esac"):
            self.at += self.sees("(")
            while True:
                self.skip()
                command.words.append(self.word() or self.fail())
                self.skip()
                if not self.sees("|", ")"):
                    self.fail()
                self.at += 1
                if self.text[self.at - 1] == ")":
                    break
            command.bodies.append(self.block())
            if (ending := self.take(_ARM_END)) and ending[0] != ";;":
                self.bash(ending[0])
            self.skip(lines=True)


_OPENERS = {
    "{": _Parser._group,
    "if": _Parser._if,
    "while": _Parser._while,
    "until": _Parser._while,
    "for": _Parser._for,
    "select": _Parser._for,
    "case": _Parser._case,
}
