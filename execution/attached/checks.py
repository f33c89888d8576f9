"""The checks of such a command when there is no database, and so no task."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from toedac.domain.checks import numbered_checks
from toedac.execution.attached.signals import Signals
from toedac.execution.checks import evaluate
from toedac.execution.processes.spool import Spool
from toedac.execution.secrets.vault import taskless_vault
from toedac.execution.shell import Shell
from toedac.execution.waiting import Waiter
from toedac.storage.blobs import digest


def unmet(checks: Sequence[str], signals: Signals) -> Iterator[str]:
    waiter = Waiter()
    with closing(Spool()) as spool, signals.telling(waiter.interrupt):
        shell = Shell(Path.cwd(), {}, taskless_vault(), spool, waiter, digest)
        for criterion in numbered_checks(checks):
            if (finding := evaluate(criterion, shell)).verdict != "met":
                yield f"{criterion.id} failed: {finding.detail}"
