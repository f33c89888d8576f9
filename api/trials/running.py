"""One case of a trial: first its step with no fix, and then each fix on a fresh copy."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from toedac.domain import events as ev
from toedac.domain.errors import Unreadable
from toedac.domain.text import shorten
from toedac.domain.trials import PlannedFix, Reproduction, TrialRequest, TryOutcome
from toedac.engine.session.context import Runtime
from toedac.execution.processes.spool import Spool
from toedac.execution.rebuilding.packages import installs_packages
from toedac.execution.rebuilding.scratch import remove
from toedac.execution.waiting import Interrupted, Waiter
from toedac.experience.diagnosis import analyse
from toedac.experience.diagnosis.fingerprint import headline
from toedac.experience.diagnosis.walls import wall_in
from toedac.trials.past import PastFailure
from toedac.trials.replica import Replica
from toedac.trials.steps import Miss, Rehearsal


class TimeBudget(Waiter):
    def __init__(self, seconds: float | None) -> None:
        self._end = time.monotonic() + (seconds or float("inf"))

    def look(self) -> None:
        super().look()
        if time.monotonic() >= self._end:
            raise Interrupted("the time is spent")


@dataclass
class CaseRunner:
    runtime: Runtime
    request: TrialRequest
    watch: Waiter
    record: Callable[[ev.Event], None]
    past: PastFailure
    scratch: Path

    def run(self, before: ev.CaseRun | None, fixes: Sequence[PlannedFix]) -> None:
        """``before`` is from an earlier runner, which has reproduced the case."""
        self.watch.look()
        self._spool = Spool()
        self._replica = Replica(self.past, self.scratch)
        try:
            if before:
                self._build(before.replayed)
                self._replica.activated = before.activated
            elif not self._reproduce():
                return
            for fix in fixes:
                self.watch.look()
                self.record(self._try(fix))
        finally:
            self._spool.close()
            remove(self._replica.top)

    def _reproduce(self) -> bool:
        try:
            found = self._likeliest()
        except (Unreadable, OSError) as error:
            found = self._found("not_reproduced", f"no copy could be made: {error}")
        self.record(found)
        return found.verdict == "reproduced"

    def _likeliest(self) -> ev.CaseRun:
        """The first way in which it fails as before. Failing that, one in which it passes."""
        runs = []
        for run in self._runs_without_fix():
            if run.verdict == "reproduced":
                return run
            runs.append(run)
        return next((run for run in runs if run.verdict == "flaky"), runs[-1])

    def _runs_without_fix(self) -> Iterator[ev.CaseRun]:
        """The files alone come first, unless the packages are known to be missing from them."""
        earlier = [action for action in self.past.earlier if not action.service]
        self._build(replay=False)
        installs = any(installs_packages(action.command) for action in earlier)
        unfurnished = installs and not self._replica.has_packages
        if not unfurnished:
            yield from self._active_and_not(replayed=False)
        if earlier and (self._build(replay=True) or unfurnished):
            yield from self._active_and_not(replayed=True)

    def _active_and_not(self, replayed: bool) -> Iterator[ev.CaseRun]:
        """The log does not say whether the workspace's virtual environment was active."""
        if self._replica.idle_venv:
            self._replica.activated = True
            yield self._found(*self._without_fix(), replayed)
            self._replica.activated = False
            self._replica.renew()
        yield self._found(*self._without_fix(), replayed)

    def _found(self, verdict: Reproduction, told: str, replayed: bool = False) -> ev.CaseRun:
        return ev.CaseRun(
            task=self.past.state.id,
            version=self.past.state.version,
            verdict=verdict,
            replayed=replayed,
            activated=self._replica.activated,
            detail=shorten("; ".join(filter(None, (told, *self._replica.differences()))), 1000),
        )

    def _build(self, replay: bool) -> bool:
        """With ``replay``, from the task's start. Then False if that has added nothing."""
        past, replica, added = self.past, self._replica, False
        look = self.watch.glancing()
        if replay:
            replica.lay(past.first_files, past.log.load(past.state.id, 1).state.at, look)
            with self._rehearsal(services=False) as rehearsal:
                for action in past.earlier:
                    if miss := rehearsal.step(action):
                        told = f"`{shorten(action.command, 60)}` failed in the copy"
                        replica.notes[f"{told}: {self._told(miss)}"] = None
            added = replica.return_to_failure(self.runtime.home)
        else:
            replica.lay(past.files, past.state.at, look)
        replica.keep()
        return added

    def _without_fix(self) -> tuple[Reproduction, str]:
        assert self.past.work
        with self._rehearsal() as rehearsal:
            miss = rehearsal.step(self.past.work)
        if miss is None:
            return "flaky", ""
        if self._is_as_before(miss) and not self._wall(miss):
            return "reproduced", ""
        return "not_reproduced", self._told(miss)

    def _try(self, planned: PlannedFix) -> ev.FixTried:
        fix, work, grant = planned.fix, self.past.work, self.past.state.spec.grant
        assert work
        self._replica.renew()
        with self._rehearsal() as rehearsal:
            began = time.monotonic()
            failed = fix and rehearsal.fix(fix, self.past.step, work)
            miss = failed or rehearsal.step(work, fix)
            seconds = round(time.monotonic() - began, 4)
            wall = miss and self._wall(miss)
            if failed and not wall and self.request.sandbox and not grant.sandbox:
                wall = rehearsal.out_of_reach(failed)
        outcome: TryOutcome = "recovered"
        if wall or failed:
            outcome = "blocked" if wall else "fix_failed"
        elif miss:
            outcome = "unchanged" if self._is_as_before(miss) else "changed"
        return ev.FixTried(
            task=self.past.state.id,
            version=self.past.state.version,
            tried=planned,
            given=bool(self.request.fixes),
            outcome=outcome,
            seconds=seconds,
            detail=wall or (self._told(miss) if miss else ""),
        )

    @contextmanager
    def _rehearsal(self, services: bool = True) -> Iterator[Rehearsal]:
        with self._replica.shell(self.runtime, self.request, self.watch, self._spool) as shell:
            rehearsal = Rehearsal(self.past.state, self._replica.move, shell)
            for service in self.past.services if services else ():
                if miss := rehearsal.step(service):
                    self._replica.notes[f"{service.id} did not start: {self._told(miss)}"] = None
            yield rehearsal

    def _is_as_before(self, miss: Miss) -> bool:
        then = self.past.failure
        now = analyse(miss.error, shorten(miss.command, 1000))
        return now.fingerprint == analyse(then.error, then.command).fingerprint

    def _wall(self, miss: Miss) -> str | None:
        """What this sandbox has refused, unless the task's own refused it too."""
        grant, wall = self.past.state.spec.grant, self.request.sandbox and wall_in(miss.error)
        if wall == "network" and not (self.request.network or grant.sandbox or grant.network):
            return "the sandbox has no network; see --network"
        if wall == "files" and (grant.writable or not grant.sandbox):
            return "it writes outside the copy; see --no-sandbox"
        return None

    def _told(self, miss: Miss) -> str:
        return self._wall(miss) or shorten(headline(miss.error), 300)
