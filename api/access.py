"""Who is calling, and what each role may do. Every door asks here."""

import getpass
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from toedac.domain.errors import Forbidden
from toedac.domain.text import clean

if TYPE_CHECKING:
    from toedac.domain.work import Actor

Role = Literal["viewer", "agent", "approver", "owner"]
Right = Literal["read", "report", "drive", "answer", "control"]

RIGHTS: dict[Role, tuple[Right, ...]] = {
    "viewer": ("read",),
    "agent": ("read", "report", "drive"),
    "approver": ("read", "answer"),
    "owner": ("read", "report", "drive", "answer", "control"),
}
_MEANINGS: dict[Right, str] = {
    "read": "read history",
    "report": "report a handling",
    "drive": "drive a task",
    "answer": "answer a request",
    "control": "do that; only the owner may",
}


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role

    def may(self, right: Right) -> bool:
        return right in RIGHTS[self.role]

    def acting(self, right: Right) -> "Actor":
        """The actor that the log records, if the role has that right."""
        from toedac.domain.work import Actor  # The command's help needs the roles, and no pydantic.

        if self.role == "viewer" or not self.may(right):
            raise Forbidden(f"the {self.role} role may not {_MEANINGS[right]}")
        return Actor(name=self.name, role=self.role)


def local_owner() -> Caller:
    """This machine's user."""
    try:
        return Caller(clean(getpass.getuser()), "owner")
    except (KeyError, OSError):
        return Caller(f"uid {os.getuid()}", "owner")
