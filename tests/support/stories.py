"""A task driven through the pure domain: given these commands, then these events or a refusal."""

from datetime import UTC, datetime, timedelta
from functools import reduce

from toedac.domain import commands as cmd
from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.decide import decide
from toedac.domain.evolve import evolve
from toedac.domain.failures import Candidate, Failure, Remedy
from toedac.domain.forecast import Forecast
from toedac.domain.requests import Answer, Request
from toedac.domain.spec import TaskSpec
from toedac.domain.work import Actor, Process

OWNER, ENGINE = Actor(name="o", role="owner"), Actor(name="e", role="engine")
AGENT = Actor(name="a", role="agent")
HASH = "0" * 64
PROCESS = Process(host="h", pid=1, started=1.0, mark="m")
MET = CheckResult(verdict="met", detail="", evidence=(Attachment(name="x", hash=HASH, size=0),))
UNMET = MET.model_copy(update={"verdict": "unmet"})
CLAIMED = CheckResult(verdict="met", detail="take my word for it")
SPEC = {
    "target": {"goal": "g", "criteria": [{"id": "one", "run": "x"}, {"id": "two", "run": "y"}]},
    "plan": [
        {"id": "a", "run": "a", "fixes": [{"run": "written"}], "undo": "un-a"},
        {"id": "b", "run": "b", "once": True},
    ],
    "grant": {"allow": ["mkdir *"]},
}


def fold(state, records):
    return reduce(evolve, records, state)


def failure(fingerprint="f"):
    return Failure(
        phase="act-fail",
        failure_class="unknown",
        transient=False,
        fingerprint=fingerprint,
        headline="no",
        error="no",
        command="a",
    )


def choice(step, fix=None):
    chosen = Candidate(strategy="agent-auto-retry", fix=Remedy(command=fix)) if fix else None
    return cmd.Choose(step, "p", "empty", chosen or Candidate(strategy="agent-simple-retry"))


def question(step, name="r"):
    request = Request(id=name, kind="input", reason="no_recovery", step=step, question="?")
    return cmd.Choose(step, "p", "empty", Candidate(strategy="human-interrupt"), request=request)


def word(verdict, request="r", **more):
    return cmd.AnswerRequest(request, Answer(verdict=verdict, **more))


class Story:
    def __init__(self, task="t", **changes):
        self.state, self.records = None, []
        spec = TaskSpec.model_validate(SPEC | changes)
        self.when(cmd.CreateTask(task, "thread", "project", "/w", spec), OWNER)

    def when(self, intent, actor=ENGINE, epoch=None):
        number = len(self.records)
        at = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=number)
        epoch = epoch or (self.state and self.state.epoch)
        records = decide(self.state, cmd.Command(f"c{number}", at, actor, intent, epoch))
        self.state = fold(self.state, records)
        self.records += records
        return [record.type for record in records]

    def session(self):
        self.when(cmd.StartSession(PROCESS, self.state.epoch))
        return self

    def planned(self):
        self.session()
        self.when(cmd.FixTarget(HASH))
        self.when(cmd.FinishObserving())
        self.when(cmd.RecordEstimate(Forecast(lookup="empty")))
        self.when(cmd.AdoptPlan())
        return self

    def start(self, name):
        key = self.state.next_key(self.state.action(name))
        self.when(cmd.StartAttempt(key, PROCESS))
        return key

    def attempt(self, name, failed=None):
        key = self.start(name)
        self.when(cmd.FinishAttempt(key, 0.1, 1 if failed else 0, failure=failed))
        if not failed:
            self.when(cmd.CheckAction(key))
        return self

    def checked(self, changed=(), **results):
        results = {c.id: MET for c in self.state.spec.target.criteria} | results
        failures = {name: failure() for name, result in results.items() if not result.proven}
        self.when(cmd.CheckTarget(self.state.target_version, HASH, results, failures, changed))
        return self
