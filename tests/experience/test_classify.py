from datetime import UTC, datetime

import pytest

from toedac.experience.diagnosis.classify import Classifier, ClassRule
from toedac.experience.diagnosis.fingerprint import excerpt, fingerprint, headline
from toedac.experience.diagnosis.resets import reset_time
from toedac.experience.rates import wilson

TRACEBACK = """Traceback (most recent call last):
  File "/srv/app/net.py", line 429, in get
    raise ConnectionError(timeout=5) from error
{}
exit code 1"""


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (
            TRACEBACK.format("FileNotFoundError: [Errno 2] No such file or directory: 'a'"),
            "missing-file",
        ),
        (TRACEBACK.format("ModuleNotFoundError: No module named 'yaml'"), "missing-dependency"),
        (TRACEBACK.format("KeyError: 'price'"), "unknown"),
        ("sh: 1: cannot create out/a: Directory nonexistent", "missing-file"),
        ("sh: 1: cd: can't cd to out", "missing-file"),
        ("sh: 1: jq: not found", "missing-dependency"),
        ("curl: (7) Failed to connect to localhost port 80", "network"),
        ("urllib.error.HTTPError: HTTP Error 429: Too Many Requests", "rate-limit"),
        ("OSError: [Errno 98] Address already in use", "conflict"),
        ("fatal: Unable to create '/r/.git/index.lock': File exists.", "conflict"),
        ("sh: 1: ./run.sh: Permission denied", "permission"),
        ("write error: No space left on device", "resource"),
        ("SyntaxError: invalid syntax", "syntax"),
        ("FAILED tests/test_timeout.py::test_rate - assert 1 == 2\n1 failed in 0.1s", "assertion"),
        ("json.decoder.JSONDecodeError: Expecting value", "invalid-output"),
        ("数据库连接超时", "timeout"),
        ("warning: connection refused, using the cache\ncat: x: No such file", "missing-file"),
        ("exit code 1", "unknown"),
    ],
)
def test_classes(error, expected):
    assert Classifier().classify(error) == expected


def test_users_rules_come_first():
    rule = ClassRule.model_validate({"class": "licence", "patterns": ["seats"], "transient": True})
    classifier = Classifier([rule])
    assert classifier.classify("permission denied: no seats left") == "licence"
    assert (classifier.transient("licence"), classifier.transient("syntax")) == (True, False)


def test_an_excerpt_keeps_an_error_from_far_up():
    output = "error: disk on fire\n" + "fine\n" * 5000 + "exit code 1"
    assert len(excerpt(output)) < 5000
    assert headline(excerpt(output)) == "error: disk on fire"
    assert fingerprint(excerpt(output)) == fingerprint(output)


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ("Retry-After: 30", 30),
        ("Please try again in 1m30s.", 90),
        ("rate limited, retry in 2 hours", 7200),
        ("try again in 250ms", 0.25),
        ("X-RateLimit-Reset: 1893456060", 60),
        ("limit resets at 2030-01-01T00:05:00Z", 300),
        ("429 Too Many Requests", None),
        ("retry 3 of 5", None),
    ],
)
def test_when_a_rate_limit_resets(error, seconds):
    now = datetime(2030, 1, 1, tzinfo=UTC)
    reset = reset_time(error, now)
    assert (reset and (reset - now).total_seconds()) == seconds


def test_wilson_interval_matches_published_values():
    assert wilson(81, 263) == (0.2553, 0.3662)  # Newcombe 1998, table II.
    assert wilson(0, 20) == (0, 0.1611)
