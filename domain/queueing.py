"""When workers may take a task."""

import re

from toedac.domain.errors import BadInput
from toedac.domain.state import TaskState
from toedac.domain.text import clean, shorten

DEFAULT_QUEUE = "default"


def queue_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,60}", name):
        raise BadInput(
            f'"{shorten(clean(name), 80)}" cannot name a queue; '
            'use up to 60 letters, digits, "_", "." and "-"'
        )
    return name


def is_for_workers(state: TaskState) -> bool:
    """A task that is held still needs one if its runner died before it could pause."""
    if state.queue is None or state.final or state.spec.outside:
        return False
    if state.session:
        return True
    return not state.held and (state.status != "insufficient_evidence")
