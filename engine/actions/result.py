"""What every kind of action gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from toedac.domain.commands import Turn
from toedac.domain.failures import Failure
from toedac.domain.work import ServiceUp
from toedac.execution.processes.command import Ending
from toedac.execution.processes.outputs import read_outputs
from toedac.execution.processes.spool import Captured
from toedac.execution.shell import Ran
from toedac.experience.diagnosis.outages import OutageReport


@dataclass(frozen=True)
class AttemptResult:
    ending: Ending = field(default_factory=Ending)
    output: Captured = field(default_factory=Captured)
    values: Mapping[str, str] = field(default_factory=dict)
    """What it offers as outputs."""
    command: Ran | None = None
    """Its log is kept until the result has been committed."""
    turn: Turn = field(default_factory=Turn)
    report: OutageReport | None = None
    """Why an agent's provider did not serve."""
    hung: bool = False
    """Whether an agent's turn was ended for taking too long, or for its silence."""
    told_why: bool = False
    """Whether the ending says it all, so that the output would only blur it."""
    transient: bool = False
    failure: Failure | None = None
    """A failure that is named already."""
    bad_output: str | None = None
    """Why $TOEDAC_OUTPUT could not be read."""
    up: ServiceUp | None = None

    @classmethod
    def of(cls, ran: Ran) -> "AttemptResult":
        values, problem = read_outputs(ran.written)
        return cls(ran.ending, ran.output, values, ran, bad_output=problem)
