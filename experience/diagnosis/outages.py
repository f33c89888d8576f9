"""Telling a provider's own report that it will not serve from words that only mention one."""

import re
from datetime import datetime
from typing import NamedTuple

from toedac.domain.failures import Outage
from toedac.domain.text import without_colours
from toedac.experience.diagnosis.resets import reset_time

_STATUS = r"(?:http\S*|status(?:.code)?|err(?:or)?|code)\W{1,4}"
# The first that matches decides: an empty account, for one, also comes with a 429.
_REPORTS: dict[Outage, str] = {
    "spent": (
        r"insufficient.(?:quota|credits?|balance|funds)|credit balance is too low|out of credits"
        r"|billing.(?:error|hard.limit|not.active)|payment required|requires more credits"
        r"|quota exceeded\. check your plan|used all available credits|exceeded_current_quota_error"
        r"|exceeded your current quota(?!.*(?:google|gemini|resource_exhausted))"
    ),
    "no-model": (
        r"model.not.(?:found|exist)|(?:unknown|invalid|unsupported|no such) model\b(?! output)"
        r"|not a valid model|no endpoints found|DeploymentNotFound"
        r"|issue with the selected model|not_found_error.{0,30}\bmodel\b"
        r"|\bmodels?[ /]\S{1,100} (?:does not exist|(?:is |was )?not found)|model is not supported"
    ),
    "limit": (
        r"(?:hit|reached|exceeded|exhausted) (?:your (?!.{0,20}(?:context|turn|step|output))"
        r"(?:[\w'’.-]+ ){0,3}(?:limit|quota|capacity)"
        r"|(?:the|a) (?:[\w-]+ ){0,2}(?:rate|usage).limit)"
        r"|spending (?:cap|limit) reached|rate.limit\W+(?:please )?(?:try again|retry in|resets)"
        r"|(?:rate|usage|session|hour|daily|weekly|monthly|opus|sonnet|request).?limits?\W?"
        r"(?:(?:has been|was|is) )?_?(?:exceeded|reached|hit|error)|^limit reached|rate.?limited"
        r"|too ?many ?requests|out of (?:extra )?usage|quota (?:exceeded|exhausted)|throttled"
        rf"|resource.exhausted|{_STATUS}429\b|\(429\)|^retry-after:|请求过于频繁|限流"
    ),
    "fault": (
        r"overloaded|at capacity|stream disconnected|high demand"
        r"|(?:service|temporarily) ?unavailable"
        r"|internal ?server ?error|\bserver_error|bad gateway|gateway time-?out|connection ?error"
        rf"|unable to connect to api|request timed out|{_STATUS}5(?:0[0234]|2\d)\b"
        r"|api error: (?:connection|terminated|stream|the socket)"
    ),
}
# A project says most of the above of its own accounts, models and servers. These it does not say.
_PROVIDERS_OWN = (
    r"(?<![/\w-])(?<!/\.)(?:anthropic|claude|open(?:ai|router)|codex|gpt-|gemini|vertex.?ai|copilot"
    r"|generativelanguage|bedrock|(?:lite)?llm|groq|grok|deepseek|mistral|o?llama|qwen|moonshot)"
    r"|(?-i:API Error\b|\bAI_\w+Error|Error code: \d{3} - |(?:unexpected|last) status:? \d{3})"
    r"|insufficient_quota|credit balance is too low|requires more credits|check your plan"
    r"|used all available credits|billing_(?:error|hard_limit|not_active)"
    r"|model_not_found|not_found_error|selected model|or you do not have access to it"
    r"|not a valid model id|no endpoints found (?:for \S+/|that support)"
    r"|(?<!memory )(?<!disk )(?<!cpu )usage.limit|tokens per|free-models"
    r"|(?:session|hour|weekly|opus|sonnet) limit|out of (?:extra )?usage|spending cap"
    r"|your (?:(?:daily|monthly|current|rate|spend) )*(?:limit|quota|capacity)"
    r"|rate_limit_(?:error|exceeded)|status\W+resource_exhausted"
    r"|overloaded_error|(?:^|error: |529 )overloaded\W*$"
    r"|(?:model is|our servers are) (?:\w+ )?overloaded"
    r"|stream disconnected|experiencing high demand|unable to connect to api"
)
_PROJECTS_OWN = (
    r"localhost|127\.0\.0\.1|\[::1\]|testserver|^HTTP/\d"
    r"|(?-i:^(?:\w+\.)+[A-Z]\w+: |^(?!RateLimit|API)\w+(?:Error|Exception|Exceeded): )"
)
_TOO_LARGE = r"request.too.large|exceeds the (?:available )?context|context.length.exceeded"
_NO_LOGIN = (
    r"(?:invalid|incorrect|missing|no|expired)[ _](?:x-)?api.?key|run /login"
    r"|api.?key\b.{0,30}(?:not (?:valid|set|found)|missing|required|invalid|expired)"
    r"|not (?:logged|signed) in|oauth token.{0,20}(?:expired|revoked)|authentication_error"
    r"|^(?:error: )?(?:authentication (?:required|failed)|no authentication)"
    rf"|^(?=.*(?:{_PROVIDERS_OWN})).*(?:\b401\b|unauthorized|authenticat|(?:log|sign) ?in\b)"
)
_TALK = (
    r"(?-i:\bI\b)|\b(?:added|implemented|wrote|refactored|fixed|handles|returns|responds|answers"
    r"|now (?!to|or|for|at|and|on)[a-z]+"
    r"|raises|throws|should|expected|assert\w*|tests?(?![\w.-])|test_\w+|todo)\b"
    r"|^(?:[-+*>#]|//|\d+[.:)|] )|^(?:raise|throw|return|def|class|except|if|print)\b"
)
_ERROR = r"err(?:or|!)|exception|fatal|failed|status|http"
_OWN_WORDS = (
    r"you|your|you['’](?:ve|re)|we['’]re|have|has|been|are|is|was|the|our|would|currently"
    r"|experiencing|model|servers?|selected|there['’]s|an|for|secondary|weekly|request|unexpected"
)
# A report goes on like this. With any other word it is the subject of a sentence.
_GOES_ON = (
    r"for|on|by|in|at|to|of|and|that|until|before|right|due|please|try|retry|resets?|exceeded|hit"
)
_EVENT = r'\{\s*"type":\s*"(?!error|turn\.failed|result.*"is_error":\s*true)'
_AFTERWORD = (
    r"^\W*$|^[\w-]+: \S+$|^(?:date|content-\w+|x-[\w-]+|server):|^[\"{]|^at \S|https?://|\s/[a-z]|^/"
    r"|please|upgrade|contact|try again|later|\bexit|abort|giving up|retries|request.(?:failed|id)"
    r"|^(?:total )?(?:tokens|cost|usage|duration)|^[\d,.$ ]+$|session.(?:id|saved)"
    r"|^retrying|^killed by|^timed out after"
)
_CLOSING_LINES, _LONGEST = 30, 2000
_BY_STATUS: dict[int, Outage] = {402: "spent", 408: "fault", 429: "limit"}
_NEVER_SERVED = (501, 505)
LASTING = {"spent": "the account has no credit left", "no-model": "the provider has no such model"}
"""What no wait cures, in words."""


class OutageReport(NamedTuple):
    outage: Outage
    line: str = ""
    """The one that says it."""
    retry_at: datetime | None = None

    @property
    def headline(self) -> str:
        return self.line and ": ".join(filter(None, (LASTING.get(self.outage), self.line)))


def in_error(error: str, now: datetime, status: int | None = None) -> OutageReport | None:
    """For what a provider or an agent's program gives as its error, with the HTTP status."""
    if too_large(error):
        return None
    lines = [line for line in _lines(error) if status or not _has(_TALK, line)]
    found = _report(lines, now)
    if status is None or status == 200 or (found and found.outage in LASTING):
        return found
    faulty = status >= 500 and status not in _NEVER_SERVED
    if outage := _BY_STATUS.get(status, "fault" if faulty else None):
        return OutageReport(outage, found.line if found else "", reset_time(error, now))
    return found if found and found.outage == "limit" else None


def at_the_end(output: str, now: datetime) -> OutageReport | None:
    """For all that an agent printed, which is mostly its own words and its tools' output."""
    closing: list[str] = []
    for line in reversed(_lines(output)[-_CLOSING_LINES:]):
        if _has(_TALK, line) or re.match(_EVENT, line):
            break
        if not (_is_stated(line) or _has(_AFTERWORD, line) or reset_time(line, now)):
            break
        closing.insert(0, line)
    text = "\n".join(closing)
    report = _report(closing, now) if any(map(_is_stated, closing)) else None
    if report is None or too_large(text):
        return None
    timed = report.outage == "limit" and report.retry_at and not _has(_PROJECTS_OWN, text)
    return report if timed or _has(_PROVIDERS_OWN, text) else None


def too_large(error: str) -> bool:
    """Whether the request can never be served, though that may come as a 429 or a 500."""
    return _has(_TOO_LARGE, error)


def refuses_login(error: str) -> bool:
    """Whether a failed turn ends by saying that the agent is not signed in."""
    return any(_has(_NO_LOGIN, line) and not _has(_TALK, line) for line in _lines(error)[-4:])


def nothing_but_a_limit(said: str, now: datetime) -> OutageReport | None:
    """For a turn that seems to have ended well: all that it said is a limit, and when it resets."""
    lines = _lines(said)
    report = at_the_end(said, now) if lines and _is_stated(lines[0]) and len(lines) < 4 else None
    return report if report and report.outage == "limit" and report.retry_at else None


def without_talk(output: str) -> str:
    """Less the lines in which a person, an agent, a test or source code speaks."""
    # curl -v puts a sign before each header.
    return "\n".join(line for line in _lines(output) if not _has(_TALK, line.lstrip("< ")))


def _report(lines: list[str], now: datetime) -> OutageReport | None:
    reset = reset_time("\n".join(lines), now)
    for outage, pattern in _REPORTS.items():
        for line in reversed(lines):
            if found := re.search(pattern, line, re.IGNORECASE):
                # Google words a limit of one minute as OpenAI does an empty account.
                passing = reset and not _has("insufficient.quota", "\n".join(lines))
                if passing and "current quota" in found[0]:
                    return OutageReport("limit", line, reset)
                return OutageReport(outage, line, reset if outage in ("limit", "fault") else None)
    return None


def _is_stated(line: str) -> bool:
    """Whether the line begins with a report, or gives one as an error."""
    found = (re.search(pattern, line, re.IGNORECASE) for pattern in _REPORTS.values())
    if (first := min(filter(None, found), key=re.Match.start, default=None)) is None:
        return False
    lead, rest = line[: first.start()], line[first.end() :]
    if _has(rf"^(?:\S+ ){{0,3}}\S*(?:{_ERROR})\S*(?: \S+){{0,4}}:|^\{{|^\"\w+\":", lead):
        return True
    worded = first.re.pattern == _REPORTS["limit"] and not first[0].endswith("429")
    if worded and re.match(rf" (?!(?:{_GOES_ON})\b)[a-z]", rest):
        return False
    words = re.findall(r"(?<![\w'’-])[a-z][a-z'’]*(?![\w.:-])", lead)
    return not _has('["`“]', lead) and all(re.fullmatch(_OWN_WORDS, word) for word in words)


def _lines(text: str) -> list[str]:
    lines = (line.strip()[:_LONGEST] for line in without_colours(text).splitlines())
    return [line for line in lines if line]


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE | re.MULTILINE) is not None
