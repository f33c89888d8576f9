"""The bubblewrap sandbox in which a session's commands and checks run."""

from toedac.execution.sandbox.sandbox import Sandbox, require_sandbox

__all__ = ["Sandbox", "require_sandbox"]
