"""Any commands, from anyone, in any order. The oracle reads only the events."""

from collections import Counter
from contextlib import suppress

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
    UNMET,
    Story,
    choice,
    failure,
    question,
    word,
)
from toedac.domain import commands as cmd
from toedac.domain.errors import Refused
from toedac.domain.evolve import fold
from toedac.domain.failures import Remedy
from toedac.domain.forecast import Forecast
from toedac.domain.phases import may_move

ACTIONS = st.sampled_from("ab")
STEPS = st.sampled_from(["action:a", "action:b", "criterion:one", "criterion:two"])
RESULTS = st.sampled_from([MET, MET, MET, MET, UNMET, CLAIMED])
ACTORS = st.sampled_from([ENGINE] * 6 + [OWNER, AGENT])
seen = Counter()


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.story = Story()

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
        version=st.sampled_from([1, 1, 1, 0, 2]),
        changed=st.sampled_from([(), (), (), ("tests/x",)]),
        actor=ACTORS,
    )
    def check(self, results, version, changed, actor):
        failures = {name: failure() for name, result in results.items() if not result.proven}
        self.send(cmd.CheckTarget(version, HASH, results, failures, changed), actor)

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
        last = [record for record in story.records if record.type in telling][-1]
        assert last.type == "check.target"
        assert last.actor.role == "engine"
        assert (last.data.target_version, last.data.protected_changes) == (1, ())
        assert set(last.data.results) == {"one", "two"}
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


def test_no_sequence_of_commands_completes_without_evidence():
    run_state_machine_as_test(Machine, settings=settings(max_examples=250, stateful_step_count=40))
    # The search must have got far enough for the invariant to mean something.
    assert seen["provable"] > 50
    assert {"fix.started", "request.answered", "act.lost", "task.ended"} <= set(seen)
