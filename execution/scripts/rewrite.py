"""Following each command's exit status through a script, and adding to it where nothing reads one.

In any script a `cd` that fails there ends it. In a check, every other such failure is noted.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from toedac.domain.shell import NOT_RUNNABLE
from toedac.execution.scripts import programs
from toedac.execution.scripts.dialect import bash_syntax
from toedac.execution.scripts.edits import Edits
from toedac.execution.scripts.fates import Fate, Place, before_operator, fate_before
from toedac.execution.scripts.meaning import KILLED, Meaning, errexit, may_fail_itself
from toedac.execution.scripts.nested import nested_script, requoted
from toedac.execution.scripts.notes import Notes
from toedac.execution.scripts.parser import ParsedScript, parse
from toedac.execution.scripts.programs import call_of
from toedac.execution.scripts.tree import (
    Block,
    Chain,
    Command,
    Compound,
    Pipeline,
    Simple,
    Substitution,
    commands_in,
    end_of,
    words_of,
)
from toedac.execution.scripts.unattended import NO_EDITOR

# They succeed whatever a substitution among their words gives.
_INDIFFERENT = (
    *("", ":", "export", "local", "declare", "readonly", "typeset"),
    *(*programs.PRINTERS, "cat", "tee", "tail", "head"),
)
_LOOPS = ("for", "while", "until", "select")


class Rewriter:
    def __init__(
        self,
        script: ParsedScript,
        notes: Notes | None,
        find_bash: Callable[[str], str],
        errexit: bool,
        pipefail: bool = False,
    ) -> None:
        """Without ``notes`` it is an action. The flags are those that its shell starts with."""
        self._script, self._notes, self._find_bash = script, notes, find_bash
        self._meaning, self._pipefail = Meaning(script), pipefail
        # Settling changes a status that is otherwise unread, which these would notice.
        self._can_settle = not (
            errexit or self._meaning.stops_on_errors or self._meaning.trap_hides_status
        )
        self._edits = Edits()
        self._lenient = False
        """After `set +e`."""
        self._in_function = False
        self._called: dict[str, bool] = {}
        """For each function, whether any of its calls counts."""

    def rewritten(self, place: Place | None = None, special: str = "") -> str:
        """``special``: the characters that an outer shell would take for its own."""
        meaning, notes, place = self._meaning, self._notes, place or Place()
        before = notes.count if notes else 0
        hidden = place.fate is Fate.FINAL and meaning.trap_hides_status
        self._block(self._script.block, place.to(Fate.UNREAD) if hidden else place)
        self._functions(place)
        exported = any(call.has("f") for call in meaning.calls("export"))
        opening = notes.definitions(exported) if notes and notes.count > before else ""
        return self._edits.apply(meaning.text, opening, special)

    def _functions(self, place: Place) -> None:
        """Callers come before what they call. One that only a trap calls just tidies up."""
        waiting, self._in_function = self._meaning.definitions[::-1], True
        while waiting:
            function = next((f for f in waiting if self._called.get(f.name)), waiting[0])
            waiting.remove(function)
            counts = self._called.get(function.name, not self._meaning.traps(function.name))
            self._lenient = False
            self._command(function.body, Place(Fate.HANDLED, place.excused or not counts))

    def _watching(self, place: Place) -> Notes | None:
        allowed = place.excused or (self._lenient and place.fate is Fate.UNREAD)
        return None if allowed or place.fate is Fate.ITEMISED else self._notes

    def _block(self, block: Block, place: Place) -> None:
        for chain, following in zip(block.chains, [*block.chains[1:], None], strict=False):
            if chain.background:
                self._job(chain, following, place.to(Fate.UNREAD))
            elif following:
                ignored = self._is_for_people(place) and self._meaning.only_prints_status(following)
                fate = Fate.UNREAD if ignored else fate_before(self._meaning, following)
                self._chain(chain, replace(place, fate=fate, noticed=False))
            else:
                self._chain(chain, place)

    def _is_for_people(self, place: Place) -> bool:
        """Whether nothing goes by what is printed there."""
        judged = self._notes is None or self._notes.output_judged
        return not (judged or place.kept or self._in_function)

    def _job(self, chain: Chain, following: Chain | None, place: Place) -> None:
        notes, meaning = self._watching(place), self._meaning
        if notes is not None and meaning.loses_status(chain, following):
            texts = notes.around(meaning.text_of(chain), KILLED if meaning.kills else ())
            with self._edits.between(chain.start, chain.end, texts):
                self._chain(chain, place.to(Fate.FINAL))
        else:
            waited = any(meaning.calls("wait")) and not meaning.kills
            self._chain(chain, replace(place, fate=Fate.FINAL, excused=place.excused or not waited))

    def _chain(self, chain: Chain, place: Place) -> None:
        meaning, (*earlier, last) = self._meaning, chain.pipelines
        places = [before_operator(meaning, chain, index, place) for index in range(len(earlier))]
        moves = place.fate is Fate.UNREAD and meaning.changes_folder(last)
        # In `mkdir x && cd x`, a failure of either leaves the script in the wrong folder.
        first = chain if all(each.fate is Fate.UNREAD for each in places) else last
        retried = place.fate is Fate.UNREAD and meaning.text_of(last) == "break"
        leaving = (" { ", " || exit; } ") if moves else None
        with self._edits.between(chain.start, chain.end, leaving if first is chain else None):
            for pipeline, each in zip(earlier, places, strict=True):
                tried = retried and each.fate is Fate.TESTED and not meaning.asks(pipeline)
                notes = self._watching(place) if tried else None
                texts = notes.after(meaning.text_of(pipeline), (), True) if notes else None
                with self._edits.between(pipeline.start, pipeline.end, texts):
                    self._pipeline(pipeline, replace(each, noticed=True), last=False)
            with self._edits.between(last.start, last.end, None if first is chain else leaving):
                self._pipeline(last, place)

    def _pipeline(self, pipeline: Pipeline, place: Place, last: bool = True) -> None:
        """``last``: nothing else in its chain depends on its status."""
        stage, notes = pipeline.stages[-1], self._watching(place)
        place = replace(place, kept=place.kept or self._meaning.keeps_output(pipeline))
        alone = len(pipeline.stages) == 1 and not pipeline.negated
        texts = None
        if (
            notes is not None
            and place.fate is Fate.UNREAD
            and (not alone or may_fail_itself(stage))
        ):
            allowed = () if pipeline.negated else self._meaning.harmless_codes(stage, place.kept)
            texts = notes.after(self._meaning.text_of(pipeline), allowed)
        inside = place.to(Fate.TESTED) if pipeline.negated else place
        with self._edits.between(pipeline.start, pipeline.end, texts):
            if len(pipeline.stages) > 1:
                self._stages(pipeline, inside, last)
            else:
                self._command(stage, inside, settle=texts is not None)

    def _stages(self, pipeline: Pipeline, place: Place, last: bool) -> None:
        meaning, stages = self._meaning, pipeline.stages
        judged = place.fate is Fate.TESTED or not last
        judged = judged or (
            place.fate is Fate.HANDLED and programs.drops_lines(call_of(stages[-1]))
        )
        first = len(stages) - 1  # From here on, only filters follow.
        while first and meaning.passes_on(stages[first], judged):
            first -= 1
        notes = self._watching(place)
        watched = notes if first < len(stages) - 1 and not self._pipefail else None
        name = "" if watched is None else watched.pipeline()
        ends = None if watched is None else watched.collecting(name, place.fate is Fate.HANDLED)
        with self._edits.between(stages[0].start, pipeline.end, ends):
            for index, stage in enumerate(stages):
                if index < first:
                    counted = call_of(stages[first]).name in ("wc", "awk", "jq", "xargs", "")
                    self._judged(stage, place, counted and index == 0 and not judged)
                    continue
                final = stage is stages[-1]
                read = final or place.fate in (Fate.HANDLED, Fate.ITEMISED)
                noticed = "pipefail" in meaning.text
                inside = place if read else replace(place, fate=Fate.UNREAD, noticed=noticed)
                around = drain = None
                if watched is not None and not final:
                    allowed = meaning.harmless_codes(stage, place.kept)
                    allowed += [1] * programs.drops_lines(call_of(stage))
                    around = watched.around(meaning.text_of(stage), allowed, name)
                if watched is not None and index > first and meaning.stops_reading(stage):
                    seconds = programs.seconds_to_finish(stages[first:index])
                    drain = watched.draining(name, seconds) if seconds else None
                settle = inside.fate is Fate.UNREAD and self._watching(inside) is not None
                with (
                    self._edits.between(stage.start, end_of(stage), around),
                    self._edits.between(stage.start, end_of(stage), drain),
                    self._subshell(),
                ):
                    self._command(stage, inside, settle)

    def _judged(self, command: Command, place: Place, must_run: bool) -> None:
        """Its output is what counts. But no output from a missing program is no evidence."""
        notes, call, texts = self._watching(place), call_of(command), None
        plain = call.name not in ("", "which", "type", "jobs", "trap", *programs.PRINTERS)
        if notes is not None and must_run and plain and not programs.hides_errors(command):
            unread = programs.is_search(call) and not call.has("s", "--no-messages")
            unread = unread and place.fate in (Fate.UNREAD, Fate.FINAL)
            only = (2, *NOT_RUNNABLE) if unread else NOT_RUNNABLE
            texts = notes.around(self._meaning.text_of(command), only=only)
        with self._edits.between(command.start, end_of(command), texts), self._subshell():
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
                    # A list that could not be made must not pass for an empty one.
                    lists = command.kind == "for" and word in command.words
                    lists = lists and not any(map(programs.hides_errors, commands_in(inner)))
                    self._substitution(inner, replace(place, kept=True), judged=not lists)
            if command.kind == "(":
                with self._subshell():
                    self._settled(command.bodies[0], place, settle)
                return
            settle = settle and self._can_settle and not place.noticed
            with self._edits.between(
                command.start, command.end, (" { ", "; :; }") if settle else None
            ):
                self._compound(command, place)

    def _settled(self, block: Block, place: Place, settle: bool) -> None:
        self._block(block, place)
        last = block.chains[-1]
        if settle and self._can_settle and not (place.noticed or last.background):
            self._edits.put(last.end, last.end, "; { :; } ")

    def _compound(self, command: Compound, place: Place) -> None:
        for condition, body in zip(command.conditions, command.bodies, strict=False):
            itemised = body.chains and fate_before(self._meaning, body.chains[0]) is Fate.ITEMISED
            self._block(condition, place.to(Fate.ITEMISED if itemised else Fate.TESTED))
        if command.kind in _LOOPS:
            again = [fate_before(self._meaning, each.chains[0]) for each in command.conditions]
            noticed = place.noticed or place.fate is not Fate.UNREAD
            place = replace(place, fate=again[0] if again else Fate.UNREAD, noticed=noticed)
        for body in command.bodies:
            self._block(body, place)

    def _simple(self, command: Simple, place: Place) -> None:
        call, meaning = call_of(command), self._meaning
        if call.name == "set" and (stops := errexit(call)) is not None:
            self._lenient = not stops
        if call.name in meaning.functions:
            counts = not place.excused and not (self._lenient and place.fate is Fate.UNREAD)
            self._called[call.name] = self._called.get(call.name, False) or counts
        shown = call.name in _INDIFFERENT
        scripts = [(word, inner) for word in words_of(command) for inner in word.scripts]
        for word, inner in scripts:
            name = re.match(r"\w+(?=\+?=)", word.bare)
            kept = place.kept or bool(name and meaning.uses(rf"\b{name[0]}\b", command))
            if not command.words and inner is scripts[-1][1] and place.fate is not Fate.UNREAD:
                with self._subshell():  # The assignment has its status.
                    self._block(inner.block, replace(place, kept=kept))
            else:
                judged = not shown and word not in command.assignments
                self._substitution(
                    inner, replace(place, kept=kept), judged or inner.opening == ">("
                )
        if programs.opens_vi(command) and not (
            meaning.is_fed(command) or call.name in self._called
        ):
            self._edits.put(call.words[0].start, call.words[0].end, NO_EDITOR)
        self._inline(command, place)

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
        allowed = self._meaning.harmless_codes(stages[-1], place.kept) if stages else []
        texts = notes.around(self._meaning.text_of(inner), allowed)
        with self._edits.between(chains[0].start, chains[-1].end, texts), self._subshell():
            if len(stages) == 1 and isinstance(stages[0], Simple):
                self._block(inner.block, place.to(Fate.FINAL))
            else:
                self._settled(inner.block, place, settle=True)

    def _inline(self, command: Simple, place: Place) -> None:
        call, source = call_of(command), self._meaning.text
        if not (word := nested_script(command, source)):
            return
        script = parse(word.text)
        if call.name in ("sh", "dash") and (syntax := bash_syntax(script)):
            shell = call.words[0]
            self._edits.put(shell.start, shell.end, shlex.quote(self._find_bash(syntax)))
        own = Rewriter(script, self._watching(place), self._find_bash, call.has("e"))
        place = place.to(Fate.FINAL) if place.fate is Fate.UNREAD else place
        if (text := requoted(command, word, source, partial(own.rewritten, place))) is not None:
            self._edits.put(word.start, word.end, text)
