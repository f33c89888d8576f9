"""Running trials, and reading them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime, timedelta
from pathlib import Path

from toedac.domain import events as ev
from toedac.domain.base import parse_duration
from toedac.domain.errors import BadInput, Refused, Unavailable
from toedac.domain.text import SHORT_ID, clean
from toedac.domain.trials import TrialCase, TrialEnding, TrialPlan, TrialRequest
from toedac.execution.rebuilding.scratch import scratch_folder
from toedac.execution.sandbox import require_sandbox
from toedac.execution.secrets.vault import taskless_vault
from toedac.execution.waiting import Interrupted, Waiter
from toedac.experience.trials.report import Trial, TrialState
from toedac.projections.points import moment
from toedac.service.base import Part
from toedac.service.lessons import lesson, require_storable
from toedac.storage.ids import new_id, one_match, searchable
from toedac.storage.trials import TrialStream, trial_ids
from toedac.trials.choosing import Chooser
from toedac.trials.past import PastFailure
from toedac.trials.running import CaseRunner, TimeBudget

Watcher = Callable[[TrialState, ev.Event | None], None]
"""Hears of a trial before anything runs, with no event, and then of each event."""
MOST_PARALLEL = 64
_RESUMED_WITHIN, _LOOKED_AT = timedelta(days=1), 20


class TrialService(Part):
    def latest(self, limit: int | None = None, after: str | None = None) -> list[Trial]:
        """``after`` is a trial's id, for those that are older."""
        if limit is not None and limit < 1:
            raise BadInput("the limit must be at least 1")
        every = trial_ids(self._app.log)
        start = every.index(self._stream(after).id) + 1 if after else 0
        return [self.show(trial) for trial in every[start:][:limit]]

    def show(self, trial: str) -> Trial:
        stream = self._stream(trial)
        return TrialState(stream.records).report(stream.id)

    def plan(self, request: TrialRequest) -> TrialPlan:
        """Nothing is run or stored."""
        self.caller.acting("control")
        with scratch_folder() as scratch:
            return self._plan(self._checked(request), scratch, Waiter())

    def run(
        self,
        request: TrialRequest | str,
        time: str | float | None = None,
        parallel: int = 1,
        watcher: Watcher = lambda findings, event: None,
    ) -> Trial:
        """A new one, or the one with that id. A request that was cut short today goes on too."""
        actor = self.caller.acting("control")
        if not 1 <= parallel <= MOST_PARALLEL:
            raise BadInput(f"parallel must be from 1 to {MOST_PARALLEL}")
        seconds = None if time is None else _seconds(time)
        if isinstance(request, str):
            stream: TrialStream | None = (named := self._stream(request))
            if why := self._obstacle(TrialState(named.records)):
                raise Refused(f"trial {named.id[:SHORT_ID]} cannot go on: {why}")
        else:
            stream = self._unfinished(request := self._checked(request))
        with scratch_folder() as scratch:
            if stream is None:
                assert isinstance(request, TrialRequest)
                plan = self._plan(request, scratch, Waiter())
                _require_sandbox(plan)
                stream = TrialStream(self._app.log, new_id())
                stream.append(ev.TrialStarted(plan=plan), actor)
            elif TrialState(stream.records).ending == "finished":
                return self.show(stream.id)
            else:
                _require_sandbox(TrialState(stream.records).plan)
                self._app.notice(f"going on with trial {stream.id[:SHORT_ID]}")
            ending = self._run(stream, scratch, TimeBudget(seconds), parallel, watcher)
        stream.append(ev.TrialStopped(ending=ending), actor)
        return TrialState(stream.records).report(stream.id)

    def _run(
        self, stream: TrialStream, scratch: Path, watch: TimeBudget, parallel: int, watcher: Watcher
    ) -> TrialEnding:
        findings, app, actor = TrialState(stream.records), self._app, self.caller.acting("control")
        app.prepare()
        if app.runtime.host:
            app.runtime.host.attend(watch)

        def record(event: ev.Event) -> None:
            stream.append(event, actor)
            watcher(findings, event)

        def run(case: TrialCase) -> None:
            past = PastFailure.at(app.log, case.task, case.version)
            runner = CaseRunner(app.runtime, findings.plan.request, watch, record, past, scratch)
            runner.run(findings.runs.get((case.task, case.version)), findings.untried(case))

        with watch.catching_signals(), ThreadPoolExecutor(parallel) as pool:
            watcher(findings, None)
            jobs = [pool.submit(run, c) for c in findings.plan.cases if not findings.is_done(c)]
            while (waiting := wait(jobs, 0.2, "FIRST_EXCEPTION")).not_done:
                if any(job.exception() for job in waiting.done):
                    break
            signalled = watch.signalled
            watch.interrupt()
        errors = [error for job in jobs if (error := job.exception())]
        for error in errors:
            if not isinstance(error, Interrupted):
                raise error
        return "finished" if not errors else "interrupted" if signalled else "out_of_time"

    def _checked(self, request: TrialRequest) -> TrialRequest:
        """With a task's whole id, and no secret in what will be stored."""
        texts = (request.failure_class, request.error, request.task, request.project, request.since)
        if any(text is not None and not text.strip() for text in (*texts, *request.fixes)):
            raise BadInput("a fix, or what the failures are chosen by, is empty")
        if sum(text is not None for text in texts[:3]) > 1:
            raise BadInput("choose failures by one of a class, an error and a task")
        if request.limit < 1:
            raise BadInput("the limit must be at least 1")
        if request.failure_class:
            self._app.experience.require_class(clean(request.failure_class))
        vault = taskless_vault()
        fixes = tuple(dict.fromkeys(vault.mask(clean(fix).strip()) for fix in request.fixes))
        for fix in fixes:
            require_storable(fix, taskless_vault())
        return request.model_copy(
            update={
                "task": request.task and self._app.log.find_task(request.task),
                "error": request.error and vault.mask(clean(request.error).strip()),
                "project": request.project and clean(request.project),
                "fixes": fixes,
            }
        )

    def _plan(self, request: TrialRequest, scratch: Path, watch: Waiter) -> TrialPlan:
        since = moment("since", request.since) if request.since else None
        given = filter(None, (lesson(fix, None, None, self._app.notice) for fix in request.fixes))
        return Chooser(self._app, request, scratch, watch).plan(list(given), since)

    def _stream(self, prefix: str) -> TrialStream:
        matches = trial_ids(self._app.log, searchable(prefix), 6)
        return TrialStream(
            self._app.log, one_match("trial", prefix, matches, "see `toedac trials`")
        )

    def _unfinished(self, request: TrialRequest) -> TrialStream | None:
        for trial in trial_ids(self._app.log, limit=_LOOKED_AT):
            stream = TrialStream(self._app.log, trial)
            if (findings := TrialState(stream.records)).plan.request == request:
                recent = stream.records[-1].at > datetime.now(UTC) - _RESUMED_WITHIN
                goes_on = recent and findings.ending != "finished" and not self._obstacle(findings)
                return stream if goes_on else None
        return None

    def _obstacle(self, findings: TrialState) -> str | None:
        """What has come to stand in the way of the rest of a trial's plan."""
        grant = self._app.settings.grant
        for case in (case for case in findings.plan.cases if not findings.is_done(case)):
            if why := PastFailure.at(self._app.log, case.task, case.version).obstacle():
                return f"in task {case.task[:SHORT_ID]}, {why}"
            for fix in filter(None, (each.fix for each in findings.untried(case))):
                if grant.objection(fix.command) == "deny":
                    return f"the settings now deny `{fix}`"
        return None


def _seconds(time: str | float) -> float:
    try:
        seconds = float(str(parse_duration(time)))
    except ValueError as error:
        raise BadInput(f"the time budget: {error}") from None
    if not seconds > 0:
        raise BadInput("the time budget must be above 0")
    return seconds


def _require_sandbox(plan: TrialPlan) -> None:
    try:
        if plan.request.sandbox and plan.cases:
            require_sandbox()
    except Unavailable as error:
        raise Unavailable(f"{error}; --no-sandbox runs the trial with your own rights") from None
