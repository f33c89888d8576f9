"""Following each command's exit status through a script, and adding to it where nothing reads one.

In any script a `cd` that fails there ends it. In a check, every other such failure is noted.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto

from toedac.execution.scripts import programs
from toedac.execution.scripts.dialect import bash_syntax
from toedac.execution.scripts.intent import JUMPS, Intent, errexit
from toedac.execution.scripts.notes import Notes
from toedac.execution.scripts.parser import Script, parse
from toedac.execution.scripts.programs import Call, call_of
from toedac.execution.scripts.tree import (
    Block,
    Chain,
    Command,
    Compound,
    Function,
    Pipeline,
    Simple,
    Substitution,
    Word,
    commands_in,
    end_of,
    words_of,
)

NOT_RUNNABLE = (126, 127)
DRAIN_SECONDS = 5.0
_SIGPIPE, _KILLED = 141, (129, 130, 137, 143)
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
_LOOPS = ("for", "while", "until", "select")


class Fate(Enum):
    """What becomes of a command's status."""

    UNREAD = auto()
    FINAL = auto()
    """It is the script's own."""
    TESTED = auto()
    """`if`, `while`, `!` or `&&` goes by it."""
    HANDLED = auto()
    """It goes to `||`, `$?` or a function's caller, which get that of a stage before a filter."""
    ITEMISED = auto()
    """`PIPESTATUS` reads every stage's."""


@dataclass(frozen=True)
class Place:
    fate: Fate = Fate.FINAL
    excused: bool = False
    """Under `|| true`, or in a command whose output is what counts."""
    kept: bool = False
    """Its output goes to a variable that is used later."""

    def to(self, fate: Fate) -> "Place":
        return replace(self, fate=fate)


class Rewriter:
    def __init__(
        self,
        script: Script,
        notes: Notes | None,
        find_bash: Callable[[str], str],
        errexit: bool,
        pipefail: bool = False,
    ) -> None:
        """Without ``notes`` it is an action. The flags are those that its shell starts with."""
        self._script, self._notes, self._find_bash = script, notes, find_bash
        self._intent, self._pipefail = Intent(script), pipefail
        # Settling changes a status that is otherwise unread, which these would notice.
        self._can_settle = not (
            errexit or self._intent.stops_on_errors or self._intent.trap_hides_status
        )
        self._edits: list[tuple[int, int, str]] = []
        self._lenient = False
        """After `set +e`."""
        self._called: dict[str, bool] = {}
        """For each function, whether any of its calls counts."""

    def rewritten(self, place: Place | None = None, quoted: bool = False) -> str:
        """``quoted``: it stands between double quotes."""
        intent, notes, place = self._intent, self._notes, place or Place()
        before = notes.count if notes else 0
        hidden = place.fate is Fate.FINAL and intent.trap_hides_status
        self._block(self._script.block, place.to(Fate.UNREAD) if hidden else place)
        self._functions(place)
        if notes and notes.count > before:
            exported = any(call.has("f") for call in intent.calls("export"))
            self._edits.insert(0, (0, 0, notes.definitions(exported)))
        pieces, position = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[0]):
            pieces += [intent.text[position:start], _escaped(text) if quoted else text]
            position = end
        return "".join([*pieces, intent.text[position:]])

    def _functions(self, place: Place) -> None:
        """Callers come before what they call. One that only a trap calls just tidies up."""
        traps = " ".join(word for call in self._intent.calls("trap") for word in call.arguments)
        waiting = dict(reversed(self._intent.functions.items()))
        while waiting:
            name = next((name for name in waiting if self._called.get(name)), next(iter(waiting)))
            counts = self._called.get(name, name not in traps)
            self._lenient = False
            self._command(waiting.pop(name).body, Place(Fate.HANDLED, place.excused or not counts))

    def _watching(self, place: Place) -> Notes | None:
        allowed = place.excused or (self._lenient and place.fate is Fate.UNREAD)
        return None if allowed or place.fate is Fate.ITEMISED else self._notes

    @contextmanager
    def _between(self, start: int, end: int, texts: tuple[str, str] | None) -> Iterator[None]:
        self._edits += [(start, start, texts[0])] if texts else []
        yield
        self._edits += [(end, end, texts[1])] if texts else []

    def _block(self, block: Block, place: Place) -> None:
        fates = {"$?": Fate.HANDLED, "PIPESTATUS": Fate.ITEMISED, "exit": Fate.HANDLED}
        for chain, following in zip(block.chains, [*block.chains[1:], None], strict=False):
            if chain.background:
                self._job(chain, following, place.to(Fate.UNREAD))
            elif following:
                read = self._intent.reads_status(following)
                self._chain(chain, place.to(fates[read] if read else Fate.UNREAD))
            else:
                self._chain(chain, place)

    def _job(self, chain: Chain, following: Chain | None, place: Place) -> None:
        notes, intent = self._watching(place), self._intent
        if notes is not None and intent.loses_status(chain, following):
            texts = notes.around(intent.text_of(chain), _KILLED if intent.kills else ())
            with self._between(chain.start, chain.end, texts):
                self._chain(chain, place.to(Fate.FINAL))
        else:
            waited = any(intent.calls("wait")) and not intent.kills
            self._chain(chain, replace(place, fate=Fate.FINAL, excused=place.excused or not waited))

    def _chain(self, chain: Chain, place: Place) -> None:
        intent, (*earlier, last) = self._intent, chain.pipelines
        places = [self._before_operator(chain, index, place) for index in range(len(earlier))]
        moves = place.fate is Fate.UNREAD and intent.changes_folder(last)
        # In `mkdir x && cd x`, a failure of either leaves the script in the wrong folder.
        first = chain if all(each.fate is Fate.UNREAD for each in places) else last
        retried = place.fate is Fate.UNREAD and intent.text_of(last) == "break"
        leaving = (" { ", " || exit; } ") if moves else None
        with self._between(chain.start, chain.end, leaving if first is chain else None):
            for pipeline, each in zip(earlier, places, strict=True):
                tried = retried and each.fate is Fate.TESTED and not intent.asks(pipeline)
                notes = self._watching(place) if tried else None
                texts = notes.after(intent.text_of(pipeline), (), True) if notes else None
                with self._between(pipeline.start, pipeline.end, texts):
                    self._pipeline(pipeline, each, last=False)
            with self._between(last.start, last.end, None if first is chain else leaving):
                self._pipeline(last, place)

    def _before_operator(self, chain: Chain, index: int, place: Place) -> Place:
        intent, rest = self._intent, chain.pipelines[index + 1 :]
        if "||" in (operators := chain.operators[index:]):
            handler = rest[operators.index("||")]
            excused = place.excused or intent.text_of(handler) in ("true", ":")
            return replace(place, fate=Fate.HANDLED, excused=excused)
        guards = intent.asks(chain.pipelines[index]) and not all(map(intent.asks, rest))
        if place.fate is Fate.UNREAD and (guards or intent.branches(rest[-1])):
            return place.to(Fate.TESTED)
        return place

    def _pipeline(self, pipeline: Pipeline, place: Place, last: bool = True) -> None:
        """``last``: nothing else in its chain depends on its status."""
        stage, notes = pipeline.stages[-1], self._watching(place)
        place = replace(place, kept=place.kept or self._intent.keeps_output(pipeline))
        alone = len(pipeline.stages) == 1 and not pipeline.negated
        texts = None
        if notes is not None and place.fate is Fate.UNREAD and (not alone or self._may_fail(stage)):
            allowed = () if pipeline.negated else self._allowed(stage, place)
            texts = notes.after(self._intent.text_of(pipeline), allowed)
        inside = place.to(Fate.TESTED) if pipeline.negated else place
        with self._between(pipeline.start, pipeline.end, texts):
            if len(pipeline.stages) > 1:
                self._stages(pipeline, inside, last)
            else:
                self._command(stage, inside, settle=last and texts is not None)

    def _may_fail(self, command: Command) -> bool:
        """In a way that the commands inside it would not show."""
        if isinstance(command, Function):
            return False
        if isinstance(command, Compound):
            return command.kind == "(" or bool(command.redirects)
        return bool(command.redirects) or call_of(command).name not in ("", ":", "true", *JUMPS)

    def _allowed(self, command: Command, place: Place) -> list[int]:
        call, intent = call_of(command), self._intent
        return [
            *[1] * programs.one_is_an_answer(call, place.kept),
            *[_SIGPIPE] * intent.may_break_pipes,
            *_KILLED * (call.name == "wait" and intent.kills),
        ]

    def _stages(self, pipeline: Pipeline, place: Place, last: bool) -> None:
        intent, stages = self._intent, pipeline.stages
        judged = place.fate is Fate.TESTED or not last
        judged = judged or (
            place.fate is Fate.HANDLED and programs.drops_lines(call_of(stages[-1]))
        )
        first = len(stages) - 1  # From here on, only filters follow.
        while first and intent.passes_on(stages[first], judged):
            first -= 1
        notes = self._watching(place)
        watched = notes if first < len(stages) - 1 and not self._pipefail else None
        name = "" if watched is None else watched.pipeline()
        ends = None if watched is None else watched.collecting(name, place.fate is Fate.HANDLED)
        with self._between(stages[0].start, pipeline.end, ends):
            for index, stage in enumerate(stages):
                if index < first:
                    counted = call_of(stages[first]).name in ("wc", "xargs", "")
                    self._judged(stage, place, counted and index == 0 and not judged)
                    continue
                final = stage is stages[-1]
                inside = place if final or place.fate is Fate.HANDLED else place.to(Fate.UNREAD)
                around = drain = None
                if watched is not None and not final:
                    allowed = self._allowed(stage, place) + [1] * programs.drops_lines(
                        call_of(stage)
                    )
                    around = watched.around(intent.text_of(stage), allowed, name)
                if watched is not None and index > first and intent.stops_reading(stage):
                    seconds = _drain_seconds(stages[first:index])
                    drain = watched.draining(name, seconds) if seconds else None
                settle = inside.fate is Fate.UNREAD and self._watching(inside) is not None
                with (
                    self._between(stage.start, end_of(stage), around),
                    self._between(stage.start, end_of(stage), drain),
                    self._subshell(),
                ):
                    self._command(stage, inside, settle and (last or not final))

    def _judged(self, command: Command, place: Place, must_run: bool) -> None:
        """Its output is what counts. But no output from a missing program is no evidence."""
        notes, call, texts = self._watching(place), call_of(command), None
        plain = call.name not in ("", "which", "type", "jobs", "trap", *programs.PRINTERS)
        if notes is not None and must_run and plain and not programs.hides_errors(command):
            unread = programs.is_search(call) and not call.has("s", "--no-messages")
            unread = unread and place.fate in (Fate.UNREAD, Fate.FINAL)
            only = (2, *NOT_RUNNABLE) if unread else NOT_RUNNABLE
            texts = notes.around(self._intent.text_of(command), only=only)
        with self._between(command.start, end_of(command), texts), self._subshell():
            self._command(command, replace(place, fate=Fate.FINAL, excused=True))

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        lenient = self._lenient
        yield
        self._lenient = lenient

    def _command(self, command: Command, place: Place, settle: bool = False) -> None:
        """``settle``: its status will be noted, so a test that ends it must not show in that."""
        if isinstance(command, Simple):
            self._simple(command, place)
        elif isinstance(command, Compound):
            for word in words_of(command):
                for inner in word.scripts:
                    self._substitution(inner, place, judged=True)
            if command.kind == "(":
                with self._subshell():
                    self._settled(command.bodies[0], place, settle)
                return
            settle = settle and self._can_settle
            with self._between(command.start, command.end, (" { ", "; :; }") if settle else None):
                self._compound(command, place)

    def _settled(self, block: Block, place: Place, settle: bool) -> None:
        self._block(block, place)
        if settle and self._can_settle and not (last := block.chains[-1]).background:
            self._edits.append((last.end, last.end, "; { :; } "))

    def _compound(self, command: Compound, place: Place) -> None:
        for condition in command.conditions:
            self._block(condition, place.to(Fate.TESTED))
        if command.kind in _LOOPS:
            again = command.conditions and self._intent.reads_status(
                command.conditions[0].chains[0]
            )
            place = place.to(Fate.HANDLED if again else Fate.UNREAD)
        for body in command.bodies:
            self._block(body, place)

    def _simple(self, command: Simple, place: Place) -> None:
        call, intent = call_of(command), self._intent
        if call.name == "set" and (stops := errexit(call)) is not None:
            self._lenient = not stops
        if call.name in intent.functions:
            counts = not place.excused and not (self._lenient and place.fate is Fate.UNREAD)
            self._called[call.name] = self._called.get(call.name, False) or counts
        shown = call.name in ("", *_DECLARATIONS, *programs.PRINTERS, "cat", "tee", "tail", "head")
        scripts = [(word, inner) for word in words_of(command) for inner in word.scripts]
        for word, inner in scripts:
            name = re.match(r"\w+(?=\+?=)", word.bare)
            kept = place.kept or bool(name and intent.uses(rf"\b{name[0]}\b", command))
            if not command.words and inner is scripts[-1][1] and place.fate is not Fate.UNREAD:
                with self._subshell():  # The assignment has its status.
                    self._block(inner.block, replace(place, kept=kept))
            else:
                judged = not shown and word not in command.assignments
                self._substitution(
                    inner, replace(place, kept=kept), judged or inner.opening == ">("
                )
        if (text := programs.script_of(call)) and command.words[0].text != "sudo":
            self._inline(call, text, place)

    def _substitution(self, inner: Substitution, place: Place, judged: bool) -> None:
        chains = inner.block.chains
        single = len(chains) == 1 and not chains[0].operators
        stages = chains[0].pipelines[0].stages if single else []
        if judged and stages:
            self._judged(stages[0], place, must_run=True)
            return
        if judged:
            place = replace(place, excused=True)
        notes, place = self._watching(place), place.to(Fate.UNREAD)
        names = {call_of(each).name for each in commands_in(inner)}
        # `$(<file)` and `$(jobs -p)` mean something else in another subshell.
        if notes is None or not names - {"", "jobs", "trap"}:
            with self._subshell():
                self._block(inner.block, replace(place, excused=True))
            return
        allowed = self._allowed(stages[-1], place) if stages else []
        texts = notes.around(self._intent.text_of(inner), allowed)
        with self._between(chains[0].start, chains[-1].end, texts), self._subshell():
            if len(stages) == 1 and isinstance(stages[0], Simple):
                self._block(inner.block, place.to(Fate.FINAL))
            else:
                self._settled(inner.block, place, settle=True)

    def _inline(self, call: Call, word: Word, place: Place) -> None:
        """The script of `sh -c` or `eval`, if it is written out."""
        written = self._intent.text_of(word)
        quoted = bool(word.expansions)
        if quoted and (word.scripts or written != f'"{word.text}"' or "\\" in written):
            return
        script = parse(word.text)
        if call.name in ("sh", "dash") and (syntax := bash_syntax(script)):
            shell = call.words[0]
            self._edits.append((shell.start, shell.end, shlex.quote(self._find_bash(syntax))))
        own = Rewriter(script, self._watching(place), self._find_bash, call.has("e"))
        text = own.rewritten(place.to(Fate.FINAL) if place.fate is Fate.UNREAD else place, quoted)
        if text != word.text:
            self._edits.append((word.start, word.end, f'"{text}"' if quoted else shlex.quote(text)))


def _escaped(text: str) -> str:
    return re.sub(r'["$`\\]', r"\\\g<0>", text)


def _drain_seconds(producers: list[Command]) -> float:
    calls = [call_of(each) for stage in producers for each in commands_in(stage)]
    if any(map(programs.runs_tests, calls)):
        return float("inf")
    simple = all(isinstance(stage, Simple) for stage in producers)
    return 0 if simple and all(map(programs.only_lists, calls)) else DRAIN_SECONDS
