"""A Decide endpoint: it is posted a brief, and answers with an action graph."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import httpx2
from pydantic import ValidationError

from toedac.domain.base import Model
from toedac.domain.checks import Criterion
from toedac.domain.errors import BadInput
from toedac.domain.helpers import ReasonerSpec, Usage
from toedac.domain.plan import Action
from toedac.engine.reasoning.reasoner import (
    Brief,
    Estimate,
    Lesson,
    Measure,
    Observation,
    PlanProposal,
    Purpose,
    Reply,
)
from toedac.execution.documents.document import Document
from toedac.execution.documents.nodes import MAX_BYTES, Node, Unparsable, parse
from toedac.reasoners.replies import failed, rejected, storable, timed_out, unreachable
from toedac.reasoners.transport import checked_url, client_for, key_from, within
from toedac.storage.files.decoding import decode, is_charset, unicode_form


class DecideRequest(Brief):
    """What a Decide endpoint is posted. Keys with no value are left out, except for estimate."""

    observations: tuple[Observation, ...]
    """What the probes showed."""
    estimate: Estimate | None
    """The verdict of Estimate, or null if there is none."""
    experience: tuple[Lesson, ...]
    """Fixes that were tried on similar failures."""


class DecideReply(Model):
    """What a Decide endpoint answers."""

    actions: tuple[Action, ...]
    """As in a task file's plan."""
    criteria: tuple[Criterion, ...] | None = None
    """If given, the target's criteria unchanged, and any more that should be proven."""
    usage: Usage | None = None
    """What the answer cost, for the record."""


class RemoteReasoner:
    purposes: tuple[Purpose, ...] = ("plan",)
    measures: tuple[Measure, ...] = ()

    def __init__(self, spec: ReasonerSpec) -> None:
        self._url = checked_url("url", spec.url or "")
        self._key, self._timeout = key_from(spec.key), spec.timeout
        self.name = self._url.partition("?")[0]

    def ask(self, brief: Brief, images: Sequence[bytes] = ()) -> Reply:
        request = DecideRequest(**dict(brief)).model_dump(mode="json", exclude_none=True)
        request.setdefault("estimate", None)
        reply = Reply(prompt=json.dumps(request, ensure_ascii=False))
        if brief.purpose not in self.purposes:
            return failed(reply, "refusal", f"a Decide endpoint only plans; no {brief.purpose}")
        try:
            response, body = within(self._timeout, lambda: self._post(reply.prompt))
        except TimeoutError:
            reply = timed_out(reply, self._timeout)
        except Exception as error:  # noqa: BLE001  Every failure is a reply with a class.
            reply = unreachable(reply, error)
        else:
            reply = _read(reply, response, body)
        return storable(reply, self._key)

    async def _post(self, request: str) -> tuple[httpx2.Response, bytes]:
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        body = bytearray()
        async with (
            client_for(self._url) as client,
            client.stream("POST", self._url, content=request, headers=headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    break
        return response, bytes(body[: MAX_BYTES + 1])


def _read(reply: Reply, response: httpx2.Response, body: bytes) -> Reply:
    declared = response.charset_encoding or ""
    charset = declared if is_charset(declared) and not response.is_success else unicode_form(body)
    reply = replace(reply, text=decode(body, charset, "backslashreplace"))
    if not response.is_success:
        return rejected(reply, response.status_code, response.headers)
    if len(body) > MAX_BYTES:
        return failed(reply, "invalid-output", "the reply is larger than the limit of 4 MB")
    try:
        root = parse(decode(body, charset, "strict"), is_json=True)
        reply = replace(reply, usage=_usage(root))
        answer = Document("the reply", _canonical(root), lines=False).to(DecideReply)
    except (Unparsable, BadInput, UnicodeDecodeError) as error:
        return failed(reply, "invalid-output", str(error).replace("\n", "; "))
    return replace(reply, proposal=PlanProposal(actions=answer.actions, criteria=answer.criteria))


def _canonical(root: Node) -> Node:
    """The other accepted spellings, as a ``DecideReply``. Any further keys are the server's own."""
    if root.value is None or isinstance(root.value, str):
        return root
    actions = root if isinstance(root.value, list) else _at(root, "actions") or _at(root, "plan")
    criteria = _at(root, "criteria") or _at(_at(root, "target"), "criteria")
    found = {"actions": actions, "criteria": criteria}
    return Node({key: node for key, node in found.items() if node}, root.line)


def _usage(root: Node) -> Usage:
    """Read apart from the plan, so that neither is lost to a mistake in the other."""
    usage = _at(root, "usage")
    found = {
        "input_tokens": _at(usage, "input_tokens") or _at(usage, "prompt_tokens"),
        "output_tokens": _at(usage, "output_tokens") or _at(usage, "completion_tokens"),
        "usd": _at(usage, "usd"),
    }
    with suppress(ValidationError):
        return Usage.model_validate({key: node.value for key, node in found.items() if node})
    return Usage()


def _at(node: Node | None, key: str) -> Node | None:
    child = node.value.get(key) if node and isinstance(node.value, dict) else None
    return child if child and child.value is not None else None
