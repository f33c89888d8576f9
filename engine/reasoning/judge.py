"""`judge`: the reasoner's word on a criterion's evidence. It cannot overrule a machine check."""

from collections.abc import Mapping

from toedac.domain.checks import Attachment, Criterion
from toedac.domain.text import shorten
from toedac.engine.reasoning.briefs import bounded_target, observations
from toedac.engine.reasoning.consult import consult
from toedac.engine.reasoning.reasoner import Brief, Judgement, Observation
from toedac.engine.session.context import Context
from toedac.execution.checks.finding import Finding
from toedac.storage.files.decoding import readable
from toedac.storage.files.runtime import short_hash

_EVIDENCE_LENGTH = 16_000
_PIECES = 8


def judge(
    context: Context, criterion: Criterion, findings: Mapping[str, Finding], changed: list[str]
) -> None:
    finding = findings[criterion.id]
    pieces = [item for item in finding.evidence if item.name != "question"]
    if not pieces:  # With no evidence of its own, it reads that of the other criteria.
        others = (item for other in findings.values() for item in other.evidence)
        pieces = [item for item in others if item.name not in ("question", "judgement")]
    # Asking again about the same evidence would only roll the dice until they say yes.
    basis = short_hash(criterion.judge, [item.hash for item in pieces], changed)
    finding.observed["judged_on"] = basis
    earlier = (context.state.survey or {}).get(criterion.id)
    if (
        earlier
        and earlier.observed.get("judged_on") == basis
        and earlier.verdict in ("met", "unmet")
    ):
        finding.evidence += [item for item in earlier.evidence if item.name == "judgement"]
        finding.verdict, finding.remarks = earlier.verdict, [earlier.detail]
        finding.failure_class = "assertion"
        return
    pictures = [item for item in pieces if item.name.endswith(".png")][:2]
    texts = [item for item in pieces if not item.name.endswith(".png")][:_PIECES]
    evidence = [_exhibit(context, item, _EVIDENCE_LENGTH // len(texts)) for item in texts]
    listed = "\n".join([*changed[:50], *(["…"] if len(changed) > 50 else [])]) or "none"
    machine = {
        c.id: findings[c.id].result() for c in context.state.spec.target.criteria if not c.judge
    }
    question = Brief(
        purpose="judge",
        task=context.state.id,
        target=bounded_target(context.state),
        criteria=observations(context, machine),
        question=criterion.judge,
        evidence=(*evidence, Observation(id="changed files", status="whole", detail=listed)),
    )
    reply, text = consult(context, question, [context.journal.blob(item.hash) for item in pictures])
    if not isinstance(reply.proposal, Judgement):
        finding.broken(f"the judge could not be asked: {reply.error}")
        finding.failure_class, finding.retry_at = reply.failure_class, reply.retry_at
        finding.outage = reply.outage
        return
    if text:
        finding.evidence.append(Attachment(name="judgement", hash=text, size=len(reply.text)))
    reason = shorten(reply.proposal.reason, 300)
    if reply.proposal.met:
        finding.note(f"judged true: {reason}")
    else:
        finding.unmet(f"judged false: {reason}", "assertion")


def _exhibit(context: Context, item: Attachment, length: int) -> Observation:
    text = readable(context.journal.blob(item.hash)[: 4 * 2**20])
    if len(text) <= length:
        return Observation(id=item.name, status="whole", detail=text)
    gap = f"\n[… {len(text) - length:,} characters left out …]\n"
    return Observation(
        id=item.name, status="partial", detail=text[: length // 2] + gap + text[-length // 2 :]
    )
