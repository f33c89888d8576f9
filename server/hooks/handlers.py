"""What is done for each event."""

from contextlib import suppress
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
from toedac.server.hooks.transcripts import has_worked, lessons
from toedac.service import Service

Reply = dict[str, object]


class Handlers:
    def __init__(self, owner: Service, setup: Setup, event: HookEvent) -> None:
        self._owner, self._setup, self._event = owner, setup, event
        self._agent = replace(owner, caller=Caller(event.agent, "agent"))
        self._visit, self._conversations = setup.visit(event), owner.conversations

    def failed(self, error: str) -> Reply:
        command, cwd = self._event.command, self._event.cwd
        here = cwd if cwd.is_dir() else None
        found = self._agent.experience.recall(error=excerpt(error), command=command, workspace=here)
        told = wording.past_fixes(found)
        return self._context(told) if told else {}

    def prompted(self) -> Reply:
        """The target is fixed before the agent works, so that `protect` has a start to go by."""
        remarks, tasks = self._open_written(), []
        for task in self._conversations.tasks_of(self._visit, take=not self._event.is_planning):
            tasks += [] if task.requests else [task]
            if not self._event.is_planning:
                with suppress(Refused):  # The stop will say so.
                    remarks += self._follow(task)
        told = self._context("\n\n".join(map(wording.target, tasks))) if tasks else {}
        return told | _for_the_person(remarks)

    def stopping(self) -> Reply:
        event, visit, conversations = self._event, self._visit, self._conversations
        if event.is_planning:
            return {}
        again = event.stop_hook_active
        if not again and self._is_bystander():
            return {}
        number = 1 + (conversations.stops(visit) if again else 0)
        # After a block nothing is opened, or a spent budget would be followed by a fresh one.
        remarks = [] if again else self._open_written()
        tasks = conversations.tasks_of(visit, take=True)
        if event.background_tasks:
            return _for_the_person([*remarks, *(wording.postponed(task) for task in tasks)])
        return self._claim(tasks, number, remarks)

    def _is_bystander(self) -> bool:
        """Whether what fails here would be another conversation's work."""
        if not self._conversations.is_shared(self._visit):
            return False
        worked = has_worked(self._event.transcript_path)
        return not (self._conversations.is_known(self._visit) if worked is None else worked)

    def _follow(self, task: Standing) -> list[str]:
        if not (left := self._conversations.follow(task.id, self._visit)):
            return []
        if left.stayed:
            return [wording.stayed(task)]
        changed = left.protected_changes
        told = [wording.left_unproven(task.workspace)] if left.unproven else []
        return told + ([wording.left_behind(changed, task.workspace)] if changed else [])

    def _claim(self, tasks: list[Standing], number: int, remarks: list[str]) -> Reply:
        said = shorten(clean(self._event.last_assistant_message or ""), 9000)
        last = self._event.is_last_stop(number)
        for task in tasks:
            try:
                remarks += self._follow(task)
                answer = self._agent.outside.claim(task.id, DoneClaim(summary=said), number, last)
            except BadInput as refusal:
                remarks.append(f"toedac did not check the work: {refusal}")
                continue
            files = answer.protected_changes
            changed = [wording.if_yours(files, answer.workspace)] if files else []
            if answer.status == "insufficient_evidence" and answer.claims_left and not last:
                away = [remark for remark in remarks if remark == wording.stayed(task)]
                why = "\n".join((*away, wording.refusal(answer)))
                blocked: Reply = {"decision": "block", "reason": why}
                return blocked | _for_the_person(remarks + changed)
            remarks += [wording.verdict(answer, self._event.project), *changed]
        return _for_the_person(remarks)

    def learn(self) -> None:
        if self._event.transcript_path and (rows := lessons(self._event.transcript_path)):
            project = project_name(self._event.project)
            named = [row.model_copy(update={"project": project}) for row in rows]
            self._agent.experience.store(named)

    def _open_written(self) -> list[str]:
        """The hook's command line is the owner's word. Returns what the person should be told."""
        if not (self._setup.task or self._setup.checks):
            return []
        try:
            loaded = self._setup.load(self._owner, self._event)
        except BadInput as problem:  # The tasks that are open must still be checked.
            return [f"toedac opened no task: {shorten(str(problem), 500)}"]
        changed = self._conversations.keep_open(loaded, self._visit, self._event.is_asked)
        return (
            [wording.if_yours(changed, loaded.workspace)]
            if changed and self._event.is_asked
            else []
        )

    def _context(self, text: str) -> Reply:
        name = self._event.hook_event_name
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


def _for_the_person(remarks: list[str]) -> Reply:
    return {"systemMessage": "\n".join(remarks)} if remarks else {}
