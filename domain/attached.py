"""A command that its owner runs through `exec`, as a task that lasts as long as that process."""

from typing import Literal

Presence = Literal["terminal", "unattended"]
"""Whether a person was at the terminal, and so has seen how it went."""
COMMAND = "command"
"""The id of its one action, and of the criterion that the action's exit code proves."""
