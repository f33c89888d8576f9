"""What the owner wrote on the hook's command line, and the configuration that holds it."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from toedac.domain.errors import BadInput, suggest
from toedac.domain.text import clean, shorten
from toedac.files import read_task_file

if TYPE_CHECKING:
    from toedac.outside.visit import HookVisit
    from toedac.server.hooks.event import HookEvent
    from toedac.service import Service
    from toedac.taskfile.load import Loaded

QUICK, CHECKS = 20.0, 600.0
"""Seconds to reach the database and answer from it, and by default to run the checks."""
_ON_FAILURE = {"claude": "PostToolUseFailure", "codex": "PostToolUse"}


@dataclass(frozen=True)
class Setup:
    checks: Sequence[str]
    protect: Sequence[str]
    budget: Mapping[str, str]
    task: Path | None
    workspace: Path | None
    timeout: float
    learn: bool
    task_hash: str | None = None
    """Of the task file when the hook was set up. The agent may be able to write to that file."""

    def __post_init__(self) -> None:
        if (self.protect or self.budget) and not (self.checks or self.task):
            raise BadInput("--protect and --budget need --check or --task")
        if self.task_hash and not self.task:
            raise BadInput("--task-hash needs --task")
        if not 0 < self.timeout <= 86400:
            raise BadInput("--timeout takes seconds, up to a day")
        if self.workspace and not self.workspace.is_dir():
            raise BadInput(f"the workspace {self.workspace} is not a folder")

    def visit(self, event: "HookEvent") -> "HookVisit":
        from toedac.outside.visit import HookVisit
        from toedac.server.hooks.transcripts import may_mention

        folders = [self.workspace] if self.workspace else [event.project, event.cwd]
        if self.task and not self.workspace:
            folders.append((event.project / self.task).parent)
        conversation = clean(event.session_id or "")[:200]
        mentions = partial(may_mention, event.transcript_path)
        return HookVisit(
            event.agent, conversation, event.project, event.cwd, tuple(folders), mentions
        )

    def load(self, service: "Service", event: "HookEvent") -> "Loaded":
        """The task that the file or the checks describe, in the worktree where the agent is."""
        visit = self.visit(event)
        loaded = self._written(service, visit, event.prompt * event.is_asked)
        if not (folder := visit.here(loaded.workspace)).is_dir():
            raise BadInput(f"the agent is in a worktree that has no folder {folder}")
        return loaded._replace(workspace=folder)

    def _written(self, service: "Service", visit: "HookVisit", prompt: str) -> "Loaded":
        from toedac.domain.helpers import OUTSIDE
        from toedac.domain.spec import Recovery, Target
        from toedac.taskfile.options import Options

        options = Options(
            checks=self.checks, protect=self.protect, budget=self.budget, agent=OUTSIDE
        )
        if self.task:
            file = visit.file(self.task)
            loaded = service.tasks.load(file, options, self.workspace)
            if self.task_hash not in (None, _hash(file)):
                raise BadInput(
                    f"{self.task} has changed since the hook was set up; if the change is yours, "
                    "set it up again with `toedac hook --print`"
                )
            return loaded
        folder = self.workspace or visit.project
        goal = shorten(prompt, 2000) or f"Pass {', '.join(self.checks)}"
        loaded = service.tasks.load(Target(goal=clean(goal)), options, folder)
        # A request would outlast the prompt, and leave every later one unchecked.
        ends = loaded.spec.model_copy(update={"recovery": Recovery(escalate="fail")})
        return loaded._replace(spec=ends)

    def arguments(self) -> list[str]:
        words = [f"--check={check}" for check in self.checks]
        words += [f"--protect={pattern}" for pattern in self.protect]
        words += [f"--budget={key}={value}" for key, value in self.budget.items()]
        words += [f"--task={self.task.resolve()}"] if self.task else []
        words += [f"--task-hash={_hash(self.task)}"] if self.task else []
        words += [f"--workspace={self.workspace.resolve()}"] if self.workspace else []
        words += [f"--timeout={self.timeout:g}"] if self.timeout != CHECKS else []
        return words + ([] if self.learn else ["--no-learn"])


def _hash(file: Path) -> str:
    return sha256(read_task_file(file)).hexdigest()[:32]


def configuration(agent: str, setup: Setup) -> dict[str, object]:
    """For .claude/settings.json or .codex/hooks.json."""
    if agent not in _ON_FAILURE:
        raise BadInput(f'there are no hooks for "{agent}"{suggest(agent, _ON_FAILURE)}')
    # With -P, a folder named toedac in the agent's workspace is not taken for the package.
    words = [sys.executable, "-P", "-m", "toedac.cli", "hook", *setup.arguments()]
    # To both programs, exit code 2 means "block", and it is what a mistyped option gives.
    command = f"{shlex.join(words)} || true"

    def group(seconds: float, **matching: str) -> list[object]:
        hook = {"type": "command", "command": command, "timeout": int(seconds + 2 * QUICK)}
        return [{**matching, "hooks": [hook]}]

    hooks = {"UserPromptSubmit": group(setup.timeout), "Stop": group(setup.timeout)}
    return {"hooks": hooks | {_ON_FAILURE[agent]: group(0, matcher="Bash")}}
