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
    folder: Path

    def run(self, before: ev.CaseRun | None, fixes: Sequence[PlannedFix]) -> None:
        """``before`` is from an earlier runner, which has reproduced the case."""
        self.watch.look()
        self._replica = Replica(self.past, self.folder)
        try:
            if before:
                self._build(before.replayed)
            elif not self._reproduce():
                return
            for fix in fixes:
                self.watch.look()
                self.record(self._try(fix))
        finally:
            remove(self.folder)

    def _reproduce(self) -> bool:
        """The files alone come first, unless the packages are known to be missing from them."""
        earlier = [action for action in self.past.earlier if not action.service]
        replayed = False
        try:
            self._build(replay=False)
            if not self._replica.has_packages and any(
                installs_packages(a.command) for a in earlier
            ):
                replayed = True
                self._build(replay=True)
            verdict, detail = self._without_fix()
            if verdict != "reproduced" and earlier and not replayed and self._build(replay=True):
                again = self._without_fix()
                if replayed := verdict == "not_reproduced" or again[0] == "reproduced":
                    verdict, detail = again
        except Unreadable as error:
            verdict, detail = "not_reproduced", str(error)
        detail = "; ".join(filter(None, (detail, *self._replica.lacks)))
        where = {"task": self.past.state.id, "version": self.past.state.version}
        found = {"verdict": verdict, "replayed": replayed, "detail": shorten(detail, 1000)}
        self.record(ev.CaseRun.model_validate(where | found))
        return verdict == "reproduced"

    def _build(self, replay: bool) -> bool:
        """With ``replay``, from the task's start. Then False if that has added nothing."""
        past, replica, added = self.past, self._replica, False
        if replay:
            replica.lay(past.first_files, past.log.load(past.state.id, 1).state.at)
            with self._rehearsal(services=False) as rehearsal:
                for action in past.earlier:
                    if miss := rehearsal.step(action):
                        told = f"`{shorten(action.command, 60)}` failed in the copy"
                        replica.lacks[f"{told}: {self._told(miss)}"] = None
            added = replica.return_to_failure(self.runtime.home)
        else:
            replica.lay(past.files, past.state.at)
        replica.keep()
        return added

    def _without_fix(self) -> tuple[Reproduction, str]:
        assert self.past.work
        with self._rehearsal() as rehearsal:
            miss = rehearsal.step(self.past.work)
        if miss is None:
            return "flaky", "it passed with no fix"
        if self._is_as_before(miss) and not self._wall(miss):
            return "reproduced", ""
        return "not_reproduced", self._told(miss)

    def _try(self, planned: PlannedFix) -> ev.FixTried:
        fix, work = planned.fix, self.past.work
        assert work
        self._replica.renew()
        with self._rehearsal() as rehearsal:
            began = time.monotonic()
            failed = fix and rehearsal.fix(fix, self.past.step, work)
            miss = failed or rehearsal.step(work, fix)
            seconds = round(time.monotonic() - began, 4)
        outcome: TryOutcome = "recovered"
        if miss and self._wall(miss):
            outcome = "blocked"
        elif miss:
            outcome = (
                "fix_failed" if failed else "unchanged" if self._is_as_before(miss) else "changed"
            )
        return ev.FixTried(
            task=self.past.state.id,
            version=self.past.state.version,
            tried=planned,
            given=bool(self.request.fixes),
            outcome=outcome,
            seconds=seconds,
            detail=self._told(miss) if miss else "",
        )

    @contextmanager
    def _rehearsal(self, services: bool = True) -> Iterator[Rehearsal]:
        with self._replica.shell(self.runtime, self.request, self.watch) as shell:
            rehearsal = Rehearsal(self.past.state, self._replica.move, shell)
            for service in self.past.services if services else ():
                if miss := rehearsal.step(service):
                    self._replica.lacks[f"{service.id} did not start: {self._told(miss)}"] = None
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
