"""Any commands, from anyone, in any order. The oracle reads only the events."""

from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from stories import (
    AGENT,
    CLAIMED,
    ENGINE,
    HASH,
    MET,
    OWNER,
    PROCESS,
    SPEC,
    UNMET,
    Story,
    choice,
    failure,
    fold,
    question,
    word,
)
from toedac.domain import commands as cmd
from toedac.domain import outside
from toedac.domain.checks import Criterion
from toedac.domain.errors import Refused
from toedac.domain.events import EVENTS
from toedac.domain.failures import Candidate, Remedy
from toedac.domain.forecast import Forecast
from toedac.domain.phases import ADDITION_STEP, may_move
from toedac.domain.requests import Request
from toedac.domain.spec import TaskSpec
from toedac.domain.trace import Holder, Step, Tried

pytestmark = pytest.mark.slow
ACTIONS = st.sampled_from("ab")
STEPS = st.sampled_from(["action:a", "action:b", "criterion:one", "criterion:two"])
RESULTS = st.sampled_from([MET, MET, MET, MET, UNMET, CLAIMED])
ACTORS = st.sampled_from([ENGINE] * 6 + [OWNER, AGENT])
CRITERIA = [{"id": "one", "run": "x"}, {"id": "two", "run": "y"}]
EXTRAS = {"reasoner": "m", "target": {"goal": "g", "criteria": CRITERIA}}
SAID = [
    outside.ReportFacts(("all is well",)),
    outside.ReportRisks(),
    outside.ReportPlan((Step(id="a"),)),
    outside.ReportAction("a", "every test passes"),
    outside.Claim("done"),
]
ADDED = [Criterion(id="two", file="."), Criterion(id="f", file="f"), Criterion(id="r", run="r")]
seen = Counter()


class Machine(RuleBasedStateMachine):
    extras = EXTRAS

    def __init__(self):
        super().__init__()
        self.story = Story(**self.extras)

    def send(self, intent, actor=ENGINE, epoch=None):
        with suppress(Refused):
            seen.update(self.story.when(intent, actor, epoch))

    def likely(self, step):
        """Prefer a step that is failing or running, since others refuse most commands."""
        busy = [*self.story.state.effects, *self.story.state.episodes]
        return step if step in busy or not busy else busy[0]

    @initialize(count=st.sampled_from([1, 2, 3, 4, 5, 5, 5, 5]))
    def open_up(self, count):
        opening = [
            cmd.StartSession(PROCESS, 0),
            cmd.FixTarget(HASH),
            cmd.FinishObserving(),
            cmd.RecordEstimate(Forecast(lookup="empty")),
            cmd.AdoptPlan(),
        ]
        for intent in opening[:count]:
            self.send(intent)

    @rule()
    def open_up_fully(self):
        self.open_up(5)

    @rule()
    def take_over(self):
        self.send(cmd.StartSession(PROCESS, self.story.state.epoch))

    @rule(name=ACTIONS, stages=st.integers(1, 3), fails=st.booleans())
    def act(self, name, stages, fails):
        if name not in self.story.state.graph.actions:
            return
        key = self.story.state.next_key(self.story.state.action(name))
        finish = cmd.FinishAttempt(key, 0.1, int(fails), failure=failure() if fails else None)
        for intent in [cmd.StartAttempt(key, PROCESS), finish, cmd.CheckAction(key)][:stages]:
            self.send(intent)

    @rule(step=STEPS, fix=st.sampled_from([None, "written", "mkdir x"]), stages=st.integers(1, 3))
    def recover(self, step, fix, stages):
        step = self.likely(step)
        stages = [choice(step, fix), cmd.StartFix(step, PROCESS), cmd.FinishFix(step, 1, 0)][
            :stages
        ]
        for intent in stages:
            self.send(intent)

    @rule(stages=st.integers(2, 3))
    def fail_and_fix(self, stages):
        self.act("a", 2, fails=True)
        self.recover("action:a", "written", stages)

    @rule(step=STEPS)
    def lose(self, step):
        self.send(cmd.LoseEffect(self.likely(step), "crash"))

    @rule(step=STEPS, verdict=st.sampled_from([None, "approve", "reject", "skip", "fix"]))
    def ask(self, step, verdict):
        step = self.likely(step)
        self.send(question(step, step))
        if verdict:
            fix = Remedy(command="x") if verdict == "fix" else None
            self.send(word(verdict, step, fix=fix), OWNER)

    @rule(
        results=st.dictionaries(st.sampled_from(["one", "two"]), RESULTS, min_size=1)
        | st.just({"one": MET, "two": MET}),
        offset=st.sampled_from([0, 0, 0, -1, 1]),
        changed=st.sampled_from([(), (), (), ("tests/x",)]),
        actor=ACTORS,
    )
    def check(self, results, offset, changed, actor):
        version = self.story.state.target_version + offset
        failures = {name: failure() for name, result in results.items() if not result.proven}
        self.send(cmd.CheckTarget(version, HASH, results, failures, changed), actor)

    @rule(step=STEPS, kept=st.integers(1, 2), added=st.booleans())
    def replan(self, step, kept, added):
        step, more = self.likely(step), [Criterion(id="more", file="m")] * added
        criteria = (*self.story.state.spec.target.criteria[:kept], *more)
        self.send(cmd.Choose(step, "p", "empty", Candidate(strategy="replan")))
        self.send(cmd.Replan(step))
        self.send(cmd.FinishObserving())
        self.send(cmd.RecordEstimate(Forecast(lookup="empty")))
        self.send(cmd.AdoptPlan((), criteria))

    @rule(actor=ACTORS, human=st.booleans())
    def amend(self, actor, human):
        criteria = [CRITERIA[0] | {"human": "Good?"} if human else CRITERIA[0], CRITERIA[1]]
        spec = TaskSpec.model_validate(
            SPEC | self.extras | {"target": {"goal": "g", "criteria": criteria}}
        )
        self.send(cmd.Pause())
        self.send(cmd.Amend(spec), OWNER if actor == ENGINE else AGENT)
        self.take_over()
        self.open_up(5)

    @rule(actor=st.sampled_from([OWNER, AGENT, ENGINE]))
    def accept(self, actor):
        request = Request(
            id="h", kind="acceptance", reason="approval", step="criterion:one", question="?"
        )
        self.send(cmd.Ask(request))
        self.send(word("approve", "h"), actor)

    @rule()
    def survey(self):
        self.send(cmd.Survey({"one": MET, "two": MET}))

    @rule(actor=ACTORS, epoch=st.sampled_from([None, None, 1]))
    def claim_done(self, actor, epoch):
        self.send(cmd.Complete(), actor, epoch)

    @rule(number=st.integers(0, 12))
    def stop(self, number):
        requests = tuple(self.story.state.requests)
        ways = [cmd.Pause(), cmd.LeaveUnproven(), cmd.Wait(requests), cmd.FinishStopping()]
        for intent in [*ways, cmd.Fail("x", "x")][number : number + 1]:
            self.send(intent)
        if number == 5:
            self.send(cmd.Cancel(), OWNER)

    @invariant()
    def completed_means_proven(self):
        # Whatever has just happened, see whether a claim would get through now.
        story = Story()
        story.state, story.records = self.story.state, list(self.story.records)
        with suppress(Refused):
            story.when(cmd.Complete())
        if story.state.status != "completed":
            return
        seen["provable"] += 1
        telling = ("act.started", "fix.started", "undo.started", "session.started", "check.target")
        telling += ("outside.acted", "outside.handled", "outside.moved")
        last = [record for record in story.records if record.type in telling][-1]
        assert last.type == "check.target"
        assert last.actor.role == "engine"
        criteria, versions, accepted, asked = {}, 0, False, ()
        for record in story.records:
            event = record.data
            if record.type in ("task.created", "task.amended"):
                assert record.actor.role == "owner"
                criteria, accepted = {c.id: c for c in event.spec.target.criteria}, False
            elif record.type == "decide.planned":
                criteria |= {criterion.id: criterion for criterion in event.criteria}
            elif record.type == "outside.criteria_added":
                assert not any(
                    c.id in criteria or (event.granted and c.run) for c in event.criteria
                )
                criteria |= {c.id: c for c in event.criteria if event.granted}
                asked = event.criteria
            elif record.type == "request.answered" and event.request == "add":
                assert record.actor.role == "owner"
                criteria |= {c.id: c for c in asked if event.answer.verdict == "approve"}
            elif record.type in ("act.started", "fix.started", "outside.acted", "outside.handled"):
                accepted = False
            elif record.type == "request.answered" and event.request == "h":
                accepted = record.actor.role == "owner"
            versions += record.type == "target.fixed" or bool(
                record.type == "decide.planned" and event.criteria
            )
        assert (last.data.target_version, last.data.protected_changes) == (versions, ())
        assert set(last.data.results) == set(criteria)
        assert accepted or not criteria["one"].human
        assert all(r.verdict == "met" and r.evidence for r in last.data.results.values())

    @invariant()
    def a_once_action_starts_at_most_once_more_than_it_was_allowed(self):
        events = [record.data for record in self.story.records]
        starts = sum(e.name == "act.started" and e.key.action == "b" for e in events)
        words = sum(e.name == "request.answered" and e.step == "action:b" for e in events)
        assert starts <= words + 1

    def teardown(self):
        records = self.story.records
        assert fold(None, records) == self.story.state
        assert all(may_move(a.phase, b.phase) for a, b in zip(records, records[1:], strict=False))  # noqa: RUF007


class OutsideMachine(Machine):
    """The same, with an outside agent's commands among them."""

    extras = EXTRAS | {"agent": "outside", "plan": [], "budget": {"rounds": 2}}

    def between_sessions(self, intent, actor):
        self.send(outside.AwaitAgent())
        self.send(intent, actor)

    @rule(intent=st.sampled_from(SAID), actor=st.sampled_from([AGENT] * 4 + [OWNER, ENGINE]))
    def say(self, intent, actor):
        self.send(intent, actor)
        self.between_sessions(intent, actor)

    @rule(
        criterion=st.sampled_from(ADDED),
        verdict=st.sampled_from(["approve", "skip", "reject"]),
        actor=st.sampled_from([OWNER, AGENT]),
    )
    def add(self, criterion, verdict, actor):
        self.between_sessions(outside.AddCriteria((criterion,)), AGENT)
        self.take_over()
        fields = {"kind": "approval", "reason": "approval", "question": "?"}
        self.send(cmd.Ask(Request(id="add", step=ADDITION_STEP, **fields)))
        self.send(word(verdict, "add"), actor)

    @rule(actor=st.sampled_from([OWNER, AGENT]), folder=st.sampled_from(["/one", "/two"]))
    def move(self, actor, folder):
        take = outside.Take(Holder(conversation=folder), self.story.state.trace.holder)
        for intent in (take, outside.Move(folder), outside.AcceptFiles()):
            self.between_sessions(intent, actor)

    @rule(recovered=st.booleans())
    def stumble(self, recovered):
        self.between_sessions(outside.ReportAction("a", failure=failure()), AGENT)
        tried = Tried(strategy="agent-simple-retry", recovered=recovered)
        self.send(outside.ReportHandling(self.story.state.trace.failures, tried), AGENT)

    @rule(actor=st.sampled_from([OWNER, AGENT]), paused=st.booleans())
    def hand_back(self, actor, paused):
        if paused:
            self.send(cmd.RequestPause(), OWNER)
        self.send(outside.HandBack(), actor)

    @rule(result=RESULTS, actor=ACTORS)
    def claim_and_check(self, result, actor):
        self.between_sessions(outside.Claim("done"), AGENT)
        self.take_over()
        self.open_up(5)
        results = {c.id: MET for c in self.story.state.spec.target.criteria} | {"two": result}
        self.check(results, 0, (), actor)

    @invariant()
    def an_agent_only_ever_speaks_and_claims_within_the_budget(self):
        said = [record.type for record in self.story.records if record.actor.role == "agent"]
        owners = ("outside.resumed", "outside.moved", "outside.files_accepted")
        assert all(name.startswith("outside.") and name not in owners for name in said)
        assert said.count("outside.claimed") <= 2


def test_no_sequence_of_an_outside_agents_commands_completes_without_evidence():
    seen.clear()
    few = settings(max_examples=150, stateful_step_count=40)
    run_state_machine_as_test(OutsideMachine, settings=few)
    assert seen["provable"] > 50
    assert {name for name in EVENTS if name.startswith("outside.")} <= set(seen)


def test_no_sequence_of_commands_completes_without_evidence():
    seen.clear()
    run_state_machine_as_test(Machine, settings=settings(max_examples=250, stateful_step_count=40))
    # The search must have got far enough for the invariant to mean something.
    assert seen["provable"] > 50
    assert {"fix.started", "request.answered", "act.lost", "task.ended"} <= set(seen)
    assert {"decide.replanning", "task.amended", "check.survey"} <= set(seen)
