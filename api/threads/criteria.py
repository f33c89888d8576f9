"""The criteria that a thread has proven, and which of them must still hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from toedac.domain.checks import Criterion
from toedac.domain.errors import BadInput
from toedac.domain.heritage import KeptCriterion, Proof
from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, shorten
from toedac.execution.checks import subject
from toedac.taskfile.inheriting import by_id, same_check
from toedac.threads.line import LineOfWork, stands


@dataclass
class Proven:
    binding: dict[str, KeptCriterion] = field(default_factory=dict)
    """By the id that `--drop` takes."""
    proofs: dict[Proof, list[Proof]] = field(default_factory=dict)
    """By its first proof, every proof of the same check."""
    retired: list[Proof] = field(default_factory=list)
    unrepeatable: list[Proof] = field(default_factory=list)
    """Each reads a report, and nothing says how that is written anew."""

    def drop(self, name: str) -> list[Proof]:
        """Retire one. Empty if it was retired before."""
        matches = [
            key
            for key, kept in self.binding.items()
            if any(name in (p.id, p.full_name) for p in self.proofs[kept.proof])
        ]
        matches = [name] if name in self.binding else matches
        if len(matches) > 1:
            raise BadInput(f"--drop {name} is ambiguous; name one of:{self._listed(matches)}")
        if matches:
            dropped = self.proofs[self.binding.pop(matches[0]).proof]
            self.retired += dropped
            return dropped
        if any(name in (proof.id, proof.full_name) for proof in self.retired):
            return []
        there = f"it has:{self._listed(list(self.binding))}" if self.binding else "it has none"
        raise BadInput(f'--drop: the thread has no criterion "{shorten(name, 80)}"; {there}')

    def _listed(self, names: Sequence[str]) -> str:
        return "".join(
            f"\n  {name}: {shorten(subject(kept.criterion), 80)} "
            f"(task {kept.proof.task[:SHORT_ID]})"
            for name in names
            if (kept := self.binding[name])
        )


def proven_in(line: LineOfWork) -> Proven:
    found = Proven()
    found.retired = [p for s in line.everywhere if s.heritage for p in s.heritage.dropped]
    seen = set(found.retired)
    distinct: dict[str, list[KeptCriterion]] = {}
    for state in line.tasks:
        for kept in _held_by(state, line, found.unrepeatable):
            if kept.proof in seen:
                continue
            seen.add(kept.proof)
            alike = distinct.setdefault(subject(kept.criterion), [])
            twins = (k for k in alike if same_check(k, kept.criterion, kept.inputs, kept.shell))
            if twin := next(twins, None):
                alike[alike.index(twin)] = twin.model_copy(
                    update={"inputs": kept.inputs | twin.inputs}
                )
            else:
                alike.append(kept)
            found.proofs.setdefault((twin or kept).proof, []).append(kept.proof)
    first = {kept.proof: kept for alike in distinct.values() for kept in alike}
    found.binding = by_id([first[proof] for proof in found.proofs])
    return found


def lasting_variables(state: TaskState) -> dict[str, str]:
    """A service that starts again may give other values."""
    renewed = {name for action in state.graph.services for name in action.outputs}
    return {name: value for name, value in state.variables.items() if name not in renewed}


def _held_by(
    state: TaskState, line: LineOfWork, unrepeatable: list[Proof]
) -> Iterator[KeptCriterion]:
    heritage = state.heritage
    if heritage and line.imported:  # The owner has trusted them by forking this task.
        yield from (k for k in heritage.criteria.values() if k.proof.task in line.imported)
    if not stands(state):
        return
    inputs = lasting_variables(state)
    for criterion in state.spec.target.criteria:
        if criterion.human or criterion.judge or (heritage and not heritage.is_own(criterion.id)):
            continue
        if criterion.diff and not criterion.run:  # It was about that task's own change.
            continue
        proof = Proof(task=state.id, id=criterion.id)
        if check := _repeatable(state, criterion):
            yield KeptCriterion(criterion=check, proof=proof, inputs=inputs, shell=state.spec.shell)
        else:
            unrepeatable.append(proof)


def _repeatable(state: TaskState, criterion: Criterion) -> Criterion | None:
    """A report must be newer than the last action, so it takes along the command that wrote it."""
    if criterion.diff:
        return criterion.model_copy(update={"diff": None, "contains": None})
    report = criterion.junit or criterion.coverage
    commands = [action for action in state.graph.actions.values() if not action.agent]
    if not report or criterion.run or (state.spec.has_agent and not commands):
        return criterion
    for action in reversed(commands):
        harmless = not (action.once or action.approval or action.undo or action.service)
        if action.run and harmless and (report in action.run or report in action.artifacts):
            return criterion.model_copy(update={"run": action.run})
    return None
