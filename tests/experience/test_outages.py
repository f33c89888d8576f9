"""When a limit resets, and whether there is one at all."""

import time
from datetime import UTC, datetime

import pytest

from toedac.experience.diagnosis import diagnose
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.diagnosis.outages import (
    at_the_end,
    in_error,
    nothing_but_a_limit,
    refuses_login,
)
from toedac.experience.diagnosis.resets import reset_time

NOW = datetime(2026, 12, 26, 10, 0, tzinfo=UTC)  # A Saturday.


@pytest.fixture(autouse=True)
def _in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("resets 3pm", "12-26 20:00"),
        ("resets 3:30pm (Europe/Berlin)", "12-26 14:30"),
        ("Your limit will reset at 1am (Etc/GMT+5).", "12-27 06:00"),
        ("resets 12am (America/Argentina/Buenos_Aires)", "12-27 03:00"),
        ("resets 12pm (UTC)", "12-26 12:00"),
        ("resets 4am", "12-27 09:00"),
        ("resets 5am", "12-26 10:01"),
        ("resets Dec 27, 9am", "12-27 14:00"),
        ("resets Jan 2 at 9:30am (Asia/Tokyo)", "01-02 00:30"),
        ("resets on 28 December 2026 at 09:00 CET", "12-28 08:00"),
        ("resets Dec 28", "12-28 05:00"),
        ("resets Mon 12:00am", "12-28 05:00"),
        ("resets at 9am PT on Monday", "12-28 17:00"),
        ("resets tomorrow at 9 a.m.", "12-27 14:00"),
        ("resets at midnight Pacific time", "12-27 08:00"),
        ("try again at 9:05\u202fPM.", "12-27 02:05"),
        ("Try again at Dec 29th, 2026 7:10 AM.", "12-29 12:10"),
        ("try again at 17:45 UTC+5:30", "12-26 12:15"),
        ("limited until 23:15", "12-27 04:15"),
        ("Retry-After: Sat, 26 Dec 2026 11:00:00 GMT", "12-26 11:00"),
        ("will reset at 2026-12-26 20:00:00 +0800", "12-26 12:00"),
        ("resets at 2026-12-26T12:00:00.123Z", "12-26 12:00"),
        ("resets 2026-12-27 3:00 PM", "12-27 20:00"),
        ("Try again in 2 days 3 hours.", "12-28 13:00"),
        ("try again in 4 days, 1 hour and 9 minutes", "12-30 11:09"),
        ("Your quota will reset after 2h3m10s.", "12-26 12:03"),
        ("Please wait about an hour", "12-26 11:00"),
        ("try again in 20ms", "12-26 10:00"),
        ('"retryDelay": "120s"', "12-26 10:02"),
        ("retry-after-ms: 120000", "12-26 10:02"),
        ('"resets_in_seconds":600', "12-26 10:10"),
        ("Claude AI usage limit reached|1798286400", "12-26 12:00"),
        ("resets in 00:00:05", "12-26 10:00"),
        ("resets in 01:30:00", "12-26 11:30"),
        ("try again in 1 day, 2:03:00", "12-27 12:03"),
        ("Please wait 05:00", "12-26 10:05"),
        ("retry after 00:20:00", "12-26 10:20"),
        ("try again after 15:30", "12-26 20:30"),
        ("wait until 15:30", "12-26 20:30"),
        ("Resets at 15h30", "12-26 20:30"),
        ("resets 15h30 CET", "12-26 14:30"),
        ("resets at 15h", "12-26 20:00"),
        ("resets in 15h30", "12-27 01:30"),
        ("You will regain access on 2027-01-01 at 00:00 UTC.", "01-01 00:00"),
        ("resets next Monday at 9am", "12-28 14:00"),
        ("resets next Saturday at 9am", "01-02 14:00"),
        ("Try again in two hours", "12-26 12:00"),
        ("try again in forty-five minutes", "12-26 10:45"),
        ("retry in half an hour", "12-26 10:30"),
        ("Resets 12/27/2026, 3:00:00 PM", "12-27 20:00"),
        ("resets on 27.12.2026 15:00", "12-27 20:00"),
        ("resets 02/01/2027, 15:00:00", "01-02 20:00"),
        ("resets at 2026/12/27 15:00", "12-27 20:00"),
        ("resets Dec 25, 2026 9am", None),
        ("resets 25:99", None),
        ("reset 3 files; try again later", None),
    ],
)
def test_reset_times_as_people_write_them(text, expected):
    found = reset_time(text, NOW)
    assert (found and f"{found:%m-%d %H:%M}") == expected


@pytest.mark.parametrize(
    ("now", "text", "expected"),
    [
        ("2027-03-14 04:00", "resets 9am", "03-14 13:00"),
        ("2026-11-01 05:50", "resets 1:30am", "11-01 06:30"),
        ("2026-10-24 20:00", "resets 9am (Europe/Berlin)", "10-25 08:00"),
    ],
)
def test_a_reset_across_a_change_of_the_clocks(now, text, expected):
    assert f"{reset_time(text, datetime.fromisoformat(f'{now}Z')):%m-%d %H:%M}" == expected


REPORTS = {
    "limit": [
        "You've hit your session limit · resets 3pm (Europe/Lisbon)",
        "You've hit your limit · resets 3pm\n/upgrade to increase your usage limit.",
        "You've hit your weekly limit · resets Mon 9am\nTotal cost: $0.12",
        "Spending cap reached resets 11pm",
        "You've hit your usage limit. Try again at 9:05 PM.\ntokens used\n12,345",
        "5-hour limit reached ∙ resets 3pm",
        "Opus weekly limit reached ∙ resets Dec 27, 9am",
        "You're out of extra usage · resets 3pm",
        "Claude AI usage limit reached|1798286400",
        "■ You’ve hit your usage limit. Upgrade to Pro, or try again in 2 days 3 hours.",
        "[2026-12-26T10:00:00] ERROR: You've hit your usage limit. Try again at 9:05 PM.",
        "litellm.RateLimitError: Rate limit reached for gpt-4o. Please try again in 20ms.",
        "Rate limit exceeded.\nYour quota resets at 3pm.\nExiting.",
        "Error: 429 Too Many Requests\nRetry-After: 30",
        "Sorry, you've hit a rate limit that restricts Copilot requests. Try again in 2 hours.",
        "You have reached your specified API usage limits. You will regain access on 2027-01-01.",
        "[API Error: You have exhausted your capacity on this model. It will reset after 2h.]",
        "Error: You exceeded your current quota, please check your plan. Please retry in 34.5s.",
        '{"type":"result","is_error":true,"result":"You\'ve hit your limit · resets 3pm"}',
        "API Error: 429 rate_limit_error, retry after 5 seconds",
    ],
    "fault": [
        "Selected model is at capacity. Please try a different model.",
        "ERROR: stream disconnected before completion: error sending request",
        "We’re currently experiencing high demand, which may cause temporary errors.",
        "unexpected status 502 Bad Gateway: bad",
        'API Error: 529 {"type":"error","error":{"type":"overloaded_error"}}',
        "API Error: Connection error.",
        "Error: Overloaded",
        "openai.APIConnectionError: Connection error.",
        "litellm.InternalServerError: Internal server error\nRetrying in 0.2 seconds...",
    ],
    "spent": [
        "Credit balance is too low",
        "Error: 429 Your team 1 has either used all available credits or reached its limit.",
        "litellm.BadRequestError: DeepseekException - Insufficient Balance",
        "Quota exceeded. Check your plan and billing details.",
        "openai.RateLimitError: Error code: 429 - {'code': 'insufficient_quota'}",
    ],
    "no-model": [
        "Error: 404 No endpoints found for x/y.",
        "Error: Unknown model: gpt-9",
        "The model `nope` does not exist or you do not have access to it.",
        "There's an issue with the selected model (nope). It may not exist.",
        'API Error: 404 {"error":{"type":"not_found_error","message":"model: nope"}}',
    ],
}


@pytest.mark.parametrize(("outage", "text"), [(k, t) for k, ts in REPORTS.items() for t in ts])
def test_what_providers_report(outage, text):
    for report in (in_error(text, NOW), at_the_end(f"I edited a.py.\n{text}\n", NOW)):
        assert (report.outage, report.retry_at is not None) == (outage, outage == "limit")


@pytest.mark.parametrize(
    "output",
    [
        "I added a rate limit that answers with Retry-After: 3600.",
        "Clients get 429 Too Many Requests, and can try again in 1 hour.",
        'The message is "Rate limit exceeded. Try again in 2 hours."',
        "Rate limit exceeded responses now carry Retry-After: 3600",
        '+    raise RateLimitError("rate limit exceeded, retry after 3600s")',
        "HTTP/1.1 429 Too Many Requests\nRetry-After: 3600\nStopped: no steps left",
        "FAILED tests/test_api.py::test_limit - Rate limit exceeded, retry after 3600s",
        "E   AssertionError: rate limit exceeded, retry after 3600s",
        "Rate limited requests get a Retry-After: 3600 header.",
        "Usage limit reached banner (resets 3pm) is in place",
        "You have exceeded your context limit. Try again in 1 hour.",
        "The method is overloaded.",
        '{"type":"user","content":"Error: Rate limit exceeded. Try again in 1 hour."}',
    ],
)
def test_an_agent_that_speaks_of_a_limit_is_not_limited(output):
    assert at_the_end(output, NOW) is None


@pytest.mark.parametrize(
    "output",
    [
        "bank.InsufficientFundsError: Insufficient funds",
        "Error: Insufficient balance",
        "Error: 402 Payment Required",
        "CommandError: Unknown model: shop.Order",
        "Error: Model User not found",
        "a.cc:3:5: error: call of overloaded 'f(int)' is ambiguous",
        "/home/claude/a.cc:3:5: error: call of overloaded 'f(int)' is ambiguous",
        "OSError: [Errno 122] Disk quota exceeded",
        "bash: fork: Resource temporarily unavailable",
        "Error: queue at capacity",
        "Error: memory usage limit exceeded",
        "Error: You have exceeded your withdrawal limit",
        "HTTP/1.1 500 Internal Server Error",
        "Error: Request failed with status code 503",
        "redis.exceptions.ConnectionError: Error 111 connecting to db:6379",
        "Error: connection error",
        "requests.exceptions.HTTPError: 429 Client Error: Too Many Requests for url: http://api/",
        "HTTP/1.1 429 Too Many Requests\nRetry-After: 3600",
        "shop.limits.Refused: Rate limit exceeded, try again in 1 hour",
        "Error: 429 from http://localhost:8000/, retry in 1 hour",
    ],
)
def test_a_projects_own_error_is_no_outage(output):
    assert at_the_end(output, NOW) is None


@pytest.mark.parametrize(
    "error",
    [
        "Error code: 429 - Request too large for gpt-4o on tokens per min. rate_limit_exceeded",
        "stream disconnected before completion: Your input exceeds the context window.",
    ],
)
def test_a_request_that_is_too_large_is_not_waited_for(error):
    assert (in_error(error, NOW), at_the_end(error, NOW)) == (None, None)


@pytest.mark.parametrize(
    ("output", "refused"),
    [
        ("Invalid API key · Please run /login", True),
        ("Not logged in", True),
        ("unexpected status 401 Unauthorized: Missing bearer", True),
        ("litellm.AuthenticationError: Incorrect API key provided", True),
        ("Error: GEMINI_API_KEY is not set", True),
        ("I added a page for an invalid API key.", False),
        ("FAILED tests/test_auth.py::test_key - 401 Unauthorized", False),
        ("FATAL: password authentication failed for user shop", False),
        ("HTTPError: 401 Unauthorized for url: http://localhost/", False),
        ("Error: could not save the session", False),
    ],
)
def test_a_refused_login(output, refused):
    assert refuses_login(f"{output}\nexit code 1") == refused


def test_a_turn_that_exits_with_0_is_limited_only_if_it_says_nothing_else():
    limit = REPORTS["limit"][0]
    assert nothing_but_a_limit(limit, NOW).retry_at
    assert not nothing_but_a_limit(f"The banner reads:\n{limit}", NOW)


@pytest.mark.parametrize(
    ("output", "waits"),
    [
        ("< HTTP/2 429\n< retry-after: 60\nexit code 22", True),
        ("You've hit your session limit · resets 3pm\nexit code 1", True),
        ("FAILED t.py::test_a - assert 1 == 2\nError: rate limit, retry after 1h", False),
        ("not ok 1 - answers 429\n  error: 'rate limited, retry after 3600s'\n# fail 1", False),
        ("--- FAIL: TestLimit (0.00s)\n    a.go:9: rate limit exceeded, retry in 1h\nFAIL", False),
        ("I added a rate limit that answers with Retry-After: 3600.\nexit code 1", False),
        ("HTTP/1.1 503\nRetry-After: 60\n\nService Unavailable", True),
        ("Writing the page on Retry-After: 3600\nexit code 1", False),
        ("HTTP 429, Retry-After: 60\nError: insufficient_quota", False),
    ],
)
def test_a_command_waits_only_for_a_real_limit(output, waits):
    assert (diagnose(Classifier(), output, "x", NOW).retry_at is not None) == waits
