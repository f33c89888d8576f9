"""What is done for each event."""

from dataclasses import replace

from toedac.access import Caller
from toedac.domain.errors import BadInput, Refused
from toedac.domain.text import clean, shorten
from toedac.experience.diagnosis.fingerprint import excerpt
from toedac.outside.messages import DoneClaim
from toedac.outside.standing import Standing
from toedac.projects import project_name
from toedac.server.hooks import wording
from toedac.server.hooks.event import HookEvent
from toedac.server.hooks.setup import Setup
from toedac.server.hooks.transcripts import lessons
from toedac.service import Service

Reply = dict[str, object]
_TASKS = 3


class Handlers:
    def __init__(self, owner: Service, setup: Setup, event: HookEvent) -> None:
        self._owner, self._setup, self._event = owner, setup, event
        self._agent = replace(owner, caller=Caller(event.agent, "agent"))

    def failed(self, error: str) -> Reply:
        command, cwd = self._event.command, self._event.cwd
        here = cwd if cwd.is_dir() else None
        found = self._agent.experience.recall(error=excerpt(error), command=command, workspace=here)
        told = wording.past_fixes(found)
        return self._context(told) if told else {}

    def prompted(self) -> Reply:
        """The target is fixed before the agent works, so that `protect` has a start to go by."""
        remarks = self._open_written()
        tasks = [task for task in self._open_tasks() if not task.requests]
        told = self._context("\n\n".join(map(wording.target, tasks))) if tasks else {}
        return told | _for_the_person(remarks)

    def stopping(self) -> Reply:
        # After a block nothing is opened, or a spent budget would be followed by a fresh one.
        remarks = [] if self._event.stop_hook_active else self._open_written()
        claim = DoneClaim(summary=shorten(clean(self._event.last_assistant_message or ""), 9000))
        for task in self._open_tasks():
            try:
                answer = self._agent.outside.claim(task.id, claim)
            except Refused as refusal:
                remarks.append(f"toedac did not check the work: {refusal}")
                continue
            if answer.status == "insufficient_evidence" and answer.claims_left:
                return {"decision": "block", "reason": wording.refusal(answer)}
            remarks.append(wording.verdict(answer))
        return _for_the_person(remarks)

    def learn(self) -> None:
        if self._event.transcript_path and (rows := lessons(self._event.transcript_path)):
            project = project_name(self._event.project)
            named = [row.model_copy(update={"project": project}) for row in rows]
            self._agent.experience.store(named)

    def _open_tasks(self) -> list[Standing]:
        event = self._event
        folders = [self._setup.workspace] if self._setup.workspace else [event.project, event.cwd]
        if self._setup.task and not self._setup.workspace:
            folders.append((event.project / self._setup.task).parent)
        return self._agent.outside.open_in(folders)[:_TASKS]

    def _open_written(self) -> list[str]:
        """The hook's command line is the owner's word. Returns what the person should be told."""
        event = self._event
        if self._setup.task or self._setup.checks:
            try:
                loaded = self._setup.load(self._owner, event.project, event.prompt)
            except BadInput as problem:  # The tasks that are open must still be checked.
                return [f"toedac opened no task: {shorten(str(problem), 500)}"]
            self._owner.outside.keep_open(loaded)
        return []

    def _context(self, text: str) -> Reply:
        name = self._event.hook_event_name
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


def _for_the_person(remarks: list[str]) -> Reply:
    return {"systemMessage": "\n".join(remarks)} if remarks else {}
