"""What a script means by a command, as far as the rest of the script shows."""

import re
from collections.abc import Iterator
from functools import cached_property

from toedac.execution.scripts import programs
from toedac.execution.scripts.parser import ParsedScript
from toedac.execution.scripts.programs import PRINTERS, Invocation, call_of
from toedac.execution.scripts.tree import (
    Block,
    Chain,
    Command,
    Compound,
    Function,
    Pipeline,
    Simple,
    Span,
    Substitution,
    commands_in,
    walk,
    words_of,
)

KILLED = (129, 130, 137, 143)
_SIGPIPE = 141
_JUMPS = ("exit", "return", "break", "continue")
_SUBSTITUTION = re.compile(r"`|\$\((?!\()")
_STATUS = re.compile(r"\$\{?\?|PIPESTATUS")


class Meaning:
    def __init__(self, script: ParsedScript) -> None:
        self.text, self._nodes = script.text, list(walk(script.block))
        self.definitions = [node for node in self._nodes if isinstance(node, Function)]
        self.functions = {function.name: function for function in self.definitions}
        self._calls = [call_of(node) for node in self._nodes if isinstance(node, Simple)]

    def text_of(self, node: Span) -> str:
        return self.text[node.start : node.end]

    def calls(self, *names: str) -> Iterator[Invocation]:
        return (call for call in self._calls if call.name in names)

    def reads_status(self, pipeline: Pipeline) -> str | None:
        """How the first thing that it does reads the last status: `$?`, `PIPESTATUS` or `exit`."""
        first = pipeline.stages[0]
        command, found = self._inside(first, 0), []
        for each in (first, command):
            for word in [] if isinstance(each, Function) else words_of(each):
                own = [text for text in word.expansions if not _SUBSTITUTION.match(text)]
                found += _STATUS.findall(word.text if call_of(each).name == "((" else " ".join(own))
                for inner in (s.block.chains[0] for s in word.scripts if s.block.chains):
                    found += {self.reads_status(inner.pipelines[0])} - {None, "exit"}
        if found:
            return "PIPESTATUS" if "PIPESTATUS" in found else "$?"
        call = call_of(command)
        return "exit" if call.name in ("exit", "return") and not call.arguments else None

    def only_prints_status(self, chain: Chain) -> bool:
        """As `echo $?` does, and `rc=$?` if that variable is at most printed."""
        command, *others = (stage for each in chain.pipelines for stage in each.stages)
        if others or not isinstance(command, Simple):
            return False
        if command.words:
            return call_of(command).name in PRINTERS and _shows(command)
        names = (word.text.partition("=")[0].rstrip("+") for word in command.assignments)
        return not any(self.uses(rf"\b{re.escape(name)}\b(?!=)", Span(0, 0)) for name in names)

    def asks(self, pipeline: Pipeline) -> bool:
        """Whether it does nothing but say yes or no."""
        last = pipeline.stages[-1]
        function = self.functions.get(call_of(last).name)
        calls = self._calls_in(last) if function or isinstance(last, Compound) else [call_of(last)]
        tests = [programs.is_test(call) for call in calls if call.name not in ("", "return")]
        return pipeline.negated or (bool(tests) and all(tests))

    def branches(self, pipeline: Pipeline) -> bool:
        """Whether it ends by going elsewhere, or by setting a flag: what `&&` does as an `if`."""
        last = self._inside(pipeline.stages[-1], -1)
        if not isinstance(last, Simple):
            return False
        flag = not last.words and last.assignments and not any(w.scripts for w in last.assignments)
        call = call_of(last)
        counts = call.name in ("((", "let") and programs.one_is_an_answer(call, False)
        return bool(flag) or counts or call.name in (*_JUMPS, "false")

    def changes_folder(self, pipeline: Pipeline) -> bool:
        command = pipeline.stages[0]
        alone = len(pipeline.stages) == 1 and not pipeline.negated and isinstance(command, Simple)
        return alone and call_of(self._inside(command, -1)).name in ("cd", "pushd", "popd")

    def passes_on(self, stage: Command, judged: bool) -> bool:
        """Whether it only passes output on. ``judged``: something asks for its own status."""
        call = call_of(stage)
        if isinstance(stage, Simple) and call.name not in self.functions:
            return programs.is_filter(call) or (programs.drops_lines(call) and not judged)
        plain = (*PRINTERS, "read", "date")
        return all(programs.is_filter(c) or c.name in plain for c in self._calls_in(stage))

    def stops_reading(self, stage: Command) -> bool:
        return any(map(programs.stops_reading, self._calls_in(stage)))

    def harmless_codes(self, command: Command, kept: bool) -> list[int]:
        """The exit codes beside 0 that are no failure of it."""
        call = call_of(command)
        return [
            *[1] * programs.one_is_an_answer(call, kept),
            *[_SIGPIPE] * self.may_break_pipes,
            *KILLED * (call.name == "wait" and self.kills),
        ]

    def is_fed(self, command: Command) -> bool:
        return any(isinstance(n, Pipeline) and command in n.stages[1:] for n in self._nodes)

    def traps(self, name: str) -> bool:
        return any(call.mentions(rf"(?<![\w-]){re.escape(name)}\b") for call in self.calls("trap"))

    def keeps_output(self, pipeline: Pipeline) -> bool:
        """Whether it writes a file that the script goes on to use."""
        names = []
        for stage in pipeline.stages:
            if not isinstance(stage, Function):
                written = (r for r in stage.redirects if r.descriptor != "2")
                names += [r.target.text for r in written if r.operator in (">", ">>", "&>", ">|")]
                names += call.arguments if (call := call_of(stage)).name == "tee" else []
        files = (name for name in names if not name.startswith(("/dev/", "-")))
        return any(self.uses(rf"(?<![\w.-]){re.escape(f)}(?![\w.-])", pipeline) for f in files)

    def uses(self, pattern: str, after: Span) -> bool:
        """Whether a later command names it, other than to print or remove it."""
        places = (found.start() for found in re.compile(pattern).finditer(self.text, after.end))
        return not all(map(self._is_only_shown, places))

    def _is_only_shown(self, place: int) -> bool:
        """Whether the command there only prints or removes, as does any that takes its output."""
        around = [node for node in self._nodes if node.start <= place < node.end]
        takes = True
        for node in reversed(around):
            if takes and isinstance(node, Pipeline) and not all(map(_shows, node.stages)):
                return False
            takes = isinstance(node, Substitution) or (takes and not isinstance(node, Pipeline))
        return any(isinstance(node, Pipeline) for node in around)  # A here-document is in none.

    def loses_status(self, job: Chain, following: Chain | None) -> bool:
        """Whether a background job is waited for in a way that drops its status."""
        named = following is not None and "$!" in self.text_of(following)
        if self.kills and (named or re.search(r"\bjobs\b|kill.* %", self.text)):
            return False  # It must keep its own process id, and is meant to end by a signal.
        waits = (call for call in self.calls("wait") if call.words[0].start > job.end)
        return any(map(self._waits_for_several, waits))

    @cached_property
    def kills(self) -> bool:
        return bool(re.search(r"\b(?:p?kill|killall)\b", self.text))

    @cached_property
    def may_break_pipes(self) -> bool:
        """Whether any stage may stop reading before the end of its input."""
        later = (s for node in self._nodes if isinstance(node, Pipeline) for s in node.stages[1:])
        return any(call_of(stage).name not in ("tee", "tail", "sort") for stage in later)

    @cached_property
    def stops_on_errors(self) -> bool:
        return any(errexit(call) for call in self.calls("set"))

    @cached_property
    def trap_hides_status(self) -> bool:
        return any(self.calls("trap")) and "exit 0" in self.text and "$?" not in self.text

    def _waits_for_several(self, wait: Invocation) -> bool:
        if len(wait.arguments) != 1:
            return True
        name = re.sub(r"\W", "", wait.arguments[0])
        grown = re.search(rf"\b{name}(?:\+=|=\S*\$\{{?{name}\b)", self.text)
        return bool(name and grown) or wait.mentions(r"\[[@*]\]|\$\(|`")

    def _calls_in(self, command: Command) -> list[Invocation]:
        body = self.functions.get(call_of(command).name, command)
        return [call_of(each) for each in commands_in(body)]

    def _inside(self, command: Command, index: int) -> Command:
        """The first or last command that it always runs, in groups and functions too."""
        for _ in range(10):  # A function may call itself.
            if function := self.functions.get(call_of(command).name):
                command = function.body
            blocks: list[Block] = []
            if isinstance(command, Compound):
                grouped = command.kind in ("{", "(")
                blocks = command.bodies if grouped else [] if index else command.conditions
            if not blocks or (index and blocks[0].chains[index].operators):
                break
            command = blocks[0].chains[index].pipelines[index].stages[index]
        return command


def _shows(command: Command) -> bool:
    if not isinstance(command, Simple):
        return False
    stores = any(r.operator in (">", ">>", ">|") and r.descriptor != "2" for r in command.redirects)
    return call_of(command).name in (*PRINTERS, "cat", "head", "tail", "rm", "tee") and not stores


def may_fail_itself(command: Command) -> bool:
    """In a way that the commands inside it would not show."""
    if isinstance(command, Function):
        return False
    if isinstance(command, Compound):
        return command.kind == "(" or bool(command.redirects)
    return bool(command.redirects) or call_of(command).name not in ("", ":", "true", *_JUMPS)


def errexit(call: Invocation) -> bool | None:
    """Whether it turns `set -e` on or off, if it does either."""
    words = " ".join(call.arguments).partition("-- ")[0]
    found = re.findall(r"(?:^| )([-+])(?:[A-Za-z]*e[A-Za-z]*|o errexit)(?= |$)", words)
    return found[-1] == "-" if found else None
