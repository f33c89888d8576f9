"""Telling the owner of a request or a stop. If that fails, the task still goes on."""

import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from toedac.domain.commands import RecordNotice, RecordStopNotice
from toedac.domain.helpers import Notify
from toedac.domain.notices import Notice, is_told_as_stop, request_notice, stop_notice
from toedac.domain.text import shorten
from toedac.engine.session.context import Context
from toedac.execution.guard import scripts_in
from toedac.execution.secrets.vault import Unrevealable
from toedac.execution.shell import Shell, Unset
from toedac.execution.waiting import Background, Waiter
from toedac.projections.family import open_requests

TIMEOUT = 20.0


def tell_owner(context: Context) -> None:
    """A child leaves this to an ancestor that notifies, which may yet answer the request."""
    context.has_news = False
    own, *ancestors = (each.state.spec.notify for each in context.lineage())
    if own is None or any(ancestors) or not own.tells_of("request"):
        return
    context.journal.commit()
    for task, request in open_requests(context.runtime.log, context.state, awaited_only=True):
        if request.id not in context.state.notified:
            error = _send(context, own, request_notice(context.state, task, request))
            context.issue(RecordNotice(request.id, error))


def tell_of_stop(context: Context) -> None:
    """Once the session's end is stored. Only its own runner gets here, so it is told once."""
    state, notify = context.state, context.state.spec.notify
    if notify and state.epoch == context.journal.epoch and is_told_as_stop(state, notify):
        asked = [request for _, request in open_requests(context.runtime.log, state)]
        error = _send(context, notify, stop_notice(state, asked))
        context.journal.commit(RecordStopNotice(state.version, error))


def _send(context: Context, notify: Notify, notice: Notice) -> str | None:
    """What went wrong, if anything."""
    # Outside the sandbox, to reach the owner; and past the budget, which may be the news.
    shell = replace(context.machine.shell(), sandbox=None, watch=Waiter())
    try:
        run = notify.run
        error = _run(context, shell, run, notice) if run else _post(shell, notify.url, notice)
    except (Unset, Unrevealable) as problem:
        error = str(problem)
    return error and shorten(shell.say(error))


def _run(context: Context, shell: Shell, text: str, notice: Notice) -> str | None:
    if context.state.trace.opened:  # The agent chose the workspace, and with it what ./x means.
        shell = replace(shell, folder=context.runtime.home)
    elif not shell.folder.is_dir():  # That may be the news.
        shell = replace(shell, folder=Path("/"))
    elif context.state.spec.outside and (script := _edited_script(context, text)):
        return f"not run: {script} was changed after the task was opened"
    elif context.machine.sandbox and (script := _edited_script(context, text)):
        return f"not run: {script} was changed from inside the sandbox"
    if not scripts_touched(text, shell.folder, context.runtime.log.created(context.state.id)):
        shell = replace(shell, mark="")  # It is the owner's, and may answer for them.
    variables = {
        "TOEDAC_REQUEST": notice["id"] if notice["on"] == "request" else "",
        "TOEDAC_QUESTION": notice["question"],
        "TOEDAC_TEXT": notice["text"],
    }
    # Masked text stays masked, though placeholders in variables are otherwise filled in.
    environment = {**shell.environment, **variables, "TOEDAC_NOTICE": json.dumps(notice)}
    shell = replace(shell, environment={name: value or "" for name, value in environment.items()})
    ran = shell.run(f"{{ printf '%s\\n' \"$TOEDAC_NOTICE\" || :; }} | {{ {text}\n}}", TIMEOUT)
    return (
        f"{ran.ending}: {shell.vault.text(ran.output.head)[-200:]}" if ran.ending.failed else None
    )


def scripts_touched(command: str, folder: Path, since: datetime) -> list[str]:
    """By the clock, since a script that git ignores is in no baseline."""
    scripts = scripts_in(command, folder)
    return [name for name in scripts if (folder / name).stat().st_ctime > since.timestamp()]


def _edited_script(context: Context, command: str) -> str | None:
    baseline = context.state.baseline
    if baseline is None:
        return None
    then = context.machine.manifest_in(baseline.workspace)
    scripts = scripts_in(command, context.machine.workspace.folder)
    workspace = context.machine.workspace
    found = workspace.pinned(workspace.folder / script for script in scripts)
    now = {key: file.hash for key, file in found.items()}
    return next((script for script in scripts if then.get(script) != now.get(script)), None)


def _post(shell: Shell, written: str | None, notice: Notice) -> str | None:
    from urllib.parse import urlsplit
    from urllib.request import ProxyHandler, Request, build_opener

    url = shell.expand(written or "")

    def send() -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("the URL does not start with http:// or https://")
        local = (urlsplit(url).hostname or "").startswith(("127.", "localhost", "::1"))
        post = Request(url, json.dumps(notice).encode(), {"Content-Type": "application/json"})
        build_opener(ProxyHandler({} if local else None)).open(post, timeout=TIMEOUT).close()

    sending = Background(send)
    if not sending.finished(TIMEOUT):
        return "timed out"
    return str(sending.error) if sending.error else None
