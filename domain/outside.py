"""What an outside agent can ask of a task, and what it may have the engine run or read."""

from collections.abc import Sequence

from toedac.domain.authority import leaves_workspace, reads_environment
from toedac.domain.checks import Check, Criterion
from toedac.domain.commands import Intent
from toedac.domain.errors import Forbidden
from toedac.domain.failures import Failure
from toedac.domain.helpers import OUTSIDE
from toedac.domain.plan import Probe
from toedac.domain.spec import Target, TaskSpec
from toedac.domain.trace import Holder, Step, Tried


class ReportFacts(Intent):
    facts: tuple[str, ...] = ()
    probes: tuple[Probe, ...] = ()


class ReportRisks(Intent):
    risks: tuple[str, ...] = ()


class ReportPlan(Intent):
    steps: tuple[Step, ...]


class AddCriteria(Intent):
    criteria: tuple[Criterion, ...]


class ReportAction(Intent):
    action: str
    said: str = ""
    command: str = ""
    log: str | None = None
    failure: Failure | None = None


class ReportHandling(Intent):
    failure: int
    tried: Tried


class Claim(Intent):
    said: str = ""
    stop: int = 0
    last: bool = False


class Take(Intent):
    holder: Holder
    earlier: Holder | None


class Move(Intent):
    workspace: str


class AcceptFiles(Intent):
    pass


class HandBack(Intent):
    pass


class AwaitAgent(Intent):
    pass


def prohibition(spec: TaskSpec, check: Check) -> str | None:
    """Why no approval could let an agent have this check."""
    paths = (check.file, check.junit, check.coverage)
    if any(path and leaves_workspace(path) for path in paths):
        return "a path must be relative, inside the workspace, and hold no variable"
    if check.diff or (isinstance(check, Criterion) and check.judge):
        return "only the owner can write diff and judge criteria"
    if "[masked:" in check.model_dump_json():  # The engine would put the secret back in.
        return "it holds what looks like a secret"
    if reads_environment(spec.inputs, f"{check.contains} {check.http} {check.screenshot}"):
        return "it names a variable that is not one of the task's inputs"
    if check.run and spec.grant.judge(check.run) == "deny":
        return "the owner has denied that command"
    return None


def is_granted(spec: TaskSpec, check: Check) -> bool:
    """Whether the owner has allowed all that it runs and fetches, or has it in the task already."""
    own = (*spec.target.criteria, *spec.observe)

    def written(key: str) -> bool:
        return getattr(check, key) in (None, *(getattr(other, key) for other in own))

    run = check.run or ""
    allowed = spec.grant.judge(run) == "allow" and not reads_environment(spec.inputs, run)
    covered = (written("run") or allowed) and written("http") and written("screenshot")
    return covered and prohibition(spec, check) is None


def vet_criteria(spec: TaskSpec, criteria: Sequence[Criterion]) -> bool:
    """Whether an agent's criteria can do without an approval. Raises if one is forbidden."""
    for criterion in criteria:
        if why := prohibition(spec, criterion):
            raise Forbidden(f"criterion {criterion.id}: {why}")
    return all(is_granted(spec, criterion) for criterion in criteria)


def as_opened_by_agent(spec: TaskSpec) -> tuple[TaskSpec, Target | None]:
    """The task to store, and its target if the owner must confirm that first.

    Budget, grant and notify are the owner's defaults, which the application layer fills in.
    """
    target = Target(**spec.target.model_dump(include={"goal", "must_not", "protect"}))
    kept = {key: getattr(spec, key) for key in ("project", "budget", "grant", "notify")}
    bare = TaskSpec(target=target, agent=OUTSIDE, **kept)
    whole = target.model_copy(update={"criteria": spec.target.criteria})
    if spec.model_dump() != bare.model_copy(update={"target": whole}).model_dump():
        raise Forbidden("an agent can open a task with a target, and with nothing else")
    return (spec, None) if vet_criteria(bare, whole.criteria) else (bare, whole)
