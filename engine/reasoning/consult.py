"""Calling the reasoner: within the budget, on the record, and without going deaf."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from toedac.domain.commands import FailPhase, RecordCall
from toedac.domain.errors import Refused, Superseded
from toedac.domain.events import ReasonerCalled
from toedac.domain.failures import failing_in
from toedac.domain.family import spent_limit
from toedac.domain.text import clean, map_text, shorten
from toedac.engine.reasoning.reasoner import Brief, Purpose, Reasoner, Reply
from toedac.engine.recovery.failures import failure_of
from toedac.engine.session.context import Context
from toedac.engine.session.journal import Overtaken
from toedac.engine.session.watch import OverBudget
from toedac.execution.waiting import Background, Interrupted

# Unlike a command's, a model's bad answer may well be better when it is asked again.
WORTH_ASKING_AGAIN = ("rate-limit", "timeout", "network", "invalid-output", "refusal")


def reasoner_of(context: Context) -> Reasoner | None:
    if (spec := context.state.spec.reasoner) is None:
        return None
    expand = context.machine.shell().expand
    urls = {key: expand(url) for key in ("url", "base_url") if (url := getattr(spec, key))}
    return context.runtime.reasoner_for(spec.model_copy(update=urls))


def purposes(context: Context) -> Collection[Purpose]:
    """What the task's reasoner can be asked for."""
    return reasoner.purposes if (reasoner := reasoner_of(context)) else ()


def consult(
    context: Context, brief: Brief, images: Sequence[bytes] = ()
) -> tuple[Reply, str | None]:
    """The masked reply, and the hash of its text."""
    if limit := spent_limit(context.state, "tokens", "usd"):
        raise OverBudget(limit)
    reasoner, began = reasoner_of(context), time.monotonic()
    if reasoner is None:
        raise Refused("this task has no reasoner")
    context.journal.commit()
    call = Background(lambda: reasoner.ask(brief, images))
    try:
        context.watch.until(call.finished)
    except Interrupted as interruption:
        lost = Reply(brief.model_dump_json(), error=str(interruption), failure_class="unknown")
        _record(context, brief, reasoner.name, lost, began)
        raise
    reply = _within_sight(context, _masked(context, call))
    # Nothing at an address is a mistake in it, unless something has just answered there.
    if reply.unreached and context.state.answered_by_reasoner:
        reply = replace(reply, outage="fault")
    return reply, _record(context, brief, reasoner.name, reply, began)


def _record(context: Context, brief: Brief, name: str, reply: Reply, began: float) -> str | None:
    shell = context.machine.shell()
    text = shell.keep("reply", _bytes(reply.text))[0].hash if reply.text else None
    event = ReasonerCalled(
        purpose=brief.purpose,
        reasoner=shell.say(name),
        prompt=shell.keep("prompt", _bytes(reply.prompt))[0].hash,
        reply=text,
        usage=reply.usage,
        seconds=round(time.monotonic() - began, 3),
        failure_class=reply.failure_class,
        error=reply.error,
    )
    context.journal.commit(RecordCall(event))
    return text


def _within_sight(context: Context, reply: Reply) -> Reply:
    """A server that reports no usage would make a budget of tokens or dollars endless."""
    budget = context.state.budget
    if (
        reply.proposal is None
        or reply.usage.tokens
        or (budget.tokens is None and budget.usd is None)
    ):
        return reply
    why = "the model's server reports no usage, so a budget of tokens or dollars cannot be kept"
    return replace(reply, proposal=None, error=why, failure_class="resource")


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _masked(context: Context, call: Background[Reply]) -> Reply:
    if call.error:
        raise call.error
    reply = call.result
    if reply.proposal is None:
        return replace(
            reply, error=shorten(context.machine.shell().say(reply.error or "no answer"), 1000)
        )
    data = reply.proposal.model_dump(exclude_defaults=True)
    try:
        masked = map_text(data, lambda text: context.machine.vault.mask(clean(text)))
        return replace(reply, proposal=type(reply.proposal).model_validate(masked))
    except ValidationError:
        why = "the answer holds a secret where a name belongs"
        return replace(reply, proposal=None, error=why, failure_class="invalid-output")


def reason_in_phase(
    context: Context, step: str, brief: Brief, adopt: Callable[[Any], None]
) -> None:
    """One try. If the call fails or the domain refuses the proposal, the phase has failed."""
    episode = context.state.episodes.get(step)
    if episode and episode.failure.failure_class == "invalid-output":
        brief = brief.model_copy(update={"feedback": episode.failure.error})
    reply, text = consult(context, brief)
    error, named = reply.error or "", reply.failure_class
    if reply.proposal is not None:
        try:
            adopt(reply.proposal)
            return
        except Refused as refusal:
            if isinstance(refusal, Overtaken | Superseded) or context.state.stopping:
                raise
            error, named = shorten(f"invalid answer: {refusal}", 1000), "invalid-output"
    command = f"ask the reasoner: {brief.purpose}"
    failure = failure_of(
        context,
        failing_in(step),
        error,
        command,
        [text],
        named,
        retry_at=reply.retry_at,
        outage=reply.outage,
    )
    transient = failure.transient if reply.outage else failure.failure_class in WORTH_ASKING_AGAIN
    context.issue(FailPhase(step, failure.model_copy(update={"transient": transient})))
