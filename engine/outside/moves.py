"""An outside agent's moves: each is recorded as trace, and the engine then does its share."""

from dataclasses import dataclass
from typing import TypeVar

from toedac.domain import outside as cmd
from toedac.domain.base import Model
from toedac.domain.commands import Intent
from toedac.domain.decide.outside import require_agents_turn, require_outside
from toedac.domain.errors import BadInput
from toedac.domain.failures import Remedy
from toedac.domain.phases import kind_of
from toedac.domain.state import TaskState
from toedac.domain.text import map_text, shorten
from toedac.domain.trace import Tried
from toedac.domain.work import Actor
from toedac.engine.outside import messages as said
from toedac.engine.outside.advice import Advice, advise, reported_failure
from toedac.engine.outside.loop import Stage
from toedac.engine.runner import TaskRunner
from toedac.engine.session.context import Runtime
from toedac.engine.session.journal import Journal
from toedac.execution.secrets import Vault, vault_of
from toedac.experience.reports import Row

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Moves:
    runtime: Runtime
    actor: Actor
    task: str

    def observe(self, observation: said.ReportedFacts) -> TaskState:
        journal = self._turn()
        told = _masked(observation, journal.state)
        self._tell(journal, cmd.ReportFacts(told.facts, told.probes))
        return self._drive("observe")

    def estimate(self, assessment: said.ReportedRisks) -> TaskState:
        journal = self._turn()
        self._tell(journal, cmd.ReportRisks(_masked(assessment, journal.state).risks))
        return self._drive("plan")

    def plan(self, intention: said.ReportedPlan) -> TaskState:
        journal = self._turn("observe" if intention.criteria else "plan")
        told = _masked(intention, journal.state)
        if told.steps:
            journal.issue(cmd.ReportPlan(told.steps))
        self._tell(journal, cmd.AddCriteria(told.criteria))
        return self._drive("work")

    def act(self, deed: said.ReportedAction) -> TaskState:
        journal = self._turn("work")
        told = _masked(deed, journal.state)
        log = journal.keep(told.output.encode()) if told.output else None
        summary, command = shorten(told.summary, 1000), shorten(told.command, 1000)
        return self._tell(journal, cmd.ReportAction(told.action, summary, command, log))

    def fail(self, setback: said.ReportedFailure) -> Advice:
        journal, experience = self._turn("work"), self.runtime.experience
        told = _masked(setback, journal.state)
        if not told.error.strip():
            raise BadInput("a failure needs its error text")
        failure = reported_failure(experience, told.error, told.command)
        log = journal.keep(told.error.encode())
        state = self._tell(
            journal, cmd.ReportAction(told.action, "", failure.command, log, failure)
        )
        return advise(experience, state, state.trace.troubles[-1])

    def handled(self, sequel: said.ReportedOutcome) -> TaskState:
        journal = self._turn("work")
        state, told = journal.state, _masked(sequel, journal.state)
        fix = told.fix.strip()
        strategy = told.strategy or ("agent-auto-retry" if fix else "agent-simple-retry")
        if strategy == "agent-auto-retry" and not fix:
            raise BadInput("agent-auto-retry needs the fix that was tried")
        remedy = Remedy(kind="instead" if told.instead else "run", command=fix) if fix else None
        tried = Tried(strategy=strategy, fix=remedy, recovered=told.recovered)
        journal.issue(cmd.ReportHandling(told.failure, tried))
        [failure] = (t.failure for t in state.trace.troubles if t.number == told.failure)
        row = Row(
            target=state.spec.target.goal,
            error=failure.error,
            fix=fix,
            strategy=strategy,
            recovered=told.recovered,
            instead=told.instead,
            command=failure.command,
            project=state.project,
        )
        # This comes first, since storing the same row again after a crash adds nothing.
        self.runtime.experience.store([row], self.actor, f"task {state.id}")
        journal.commit()
        return journal.state

    def claim(self, claim: said.DoneClaim) -> TaskState:
        """A task that has ended, or that waits for its owner, is left as it is."""
        state = self._journal().state
        if state.spec.outside and (state.final or state.requests):
            return state
        journal = self._caught_up("observe")
        if journal.state.final or journal.state.requests:
            return journal.state
        self._tell(journal, cmd.Claim(shorten(_masked(claim, state).summary, 1000)))
        return self._drive(None)

    def _turn(self, stage: Stage = "observe") -> Journal:
        journal = self._caught_up(stage)
        require_agents_turn(journal.state)
        return journal

    def _caught_up(self, stage: Stage) -> Journal:
        """The engine first does what a crash, an answer or a phase that was left out calls for."""
        journal = self._journal()
        state = journal.state
        require_outside(state)
        behind = {
            "observe": state.stage == "target" or "probe" in map(kind_of, state.episodes),
            "plan": state.stage in ("target", "observe", "estimate"),
            "work": state.stage != "work",
        }
        if behind[stage] or state.session or state.proposal or state.rejection or state.stopping:
            self._drive(stage)
            return self._journal()
        return journal

    def _tell(self, journal: Journal, intent: Intent) -> TaskState:
        journal.issue(intent)
        journal.commit()
        return journal.state

    def _drive(self, until: Stage | None) -> TaskState:
        return TaskRunner(self.runtime, until=until).drive(self.task)

    def _journal(self) -> Journal:
        return Journal(self.runtime.log, self.runtime.log.load(self.task), self.actor)


def scrubbed(message: M, vault: Vault) -> M:
    """The message as it can be stored."""
    data = map_text(message.model_dump(exclude_defaults=True), vault.scrub)
    try:
        return message.model_validate(data)
    except ValueError:
        raise BadInput("a name holds a secret or a character that cannot be stored") from None


def _masked(message: M, state: TaskState) -> M:
    vault = vault_of(state.spec, state.library)
    vault.require_all()
    return scrubbed(message, vault)
