"""What is built on first use, built once before runners are forked and not again by each."""

from toedac.domain import events as ev
from toedac.domain.checkpoint import Checkpoint, CheckpointLimits
from toedac.domain.checks import Attachment, CheckResult
from toedac.domain.forecast import Forecast
from toedac.domain.progress import Attempt, Focus, Session
from toedac.domain.record import record_type
from toedac.domain.state import TaskState
from toedac.domain.trace import Trace
from toedac.domain.work import AttemptKey, Process
from toedac.execution.patterns import Patterns
from toedac.execution.secrets.shapes import SECRET_FILES
from toedac.execution.secrets.vault import Vault

# Only what every task needs: the rest would double a worker's start.
_EVENTS = (
    *(ev.TaskCreated, ev.Submitted, ev.SessionStarted, ev.TargetFixed, ev.Observed, ev.Estimated),
    *(ev.Planned, ev.AttemptStarted, ev.AttemptFinished, ev.ActionChecked, ev.TargetChecked),
    ev.Ended,
)
_VALUES = (
    *(TaskState, Trace, Focus, Session, Process, Attempt, AttemptKey, Forecast),
    *(Checkpoint, CheckpointLimits, Attachment, CheckResult),
)


def warm_up() -> None:
    for model in (*_VALUES, *_EVENTS):
        model.model_rebuild()
    for event in _EVENTS:
        record_type(event).model_rebuild()
    Patterns(SECRET_FILES)
    Vault((), {})
