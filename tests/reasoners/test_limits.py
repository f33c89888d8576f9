from datetime import UTC, datetime, timedelta

import pytest

from toedac.reasoners.limits import limit_resets

NOW = datetime(2030, 1, 1, tzinfo=UTC)
BOTH = {"x-ratelimit-reset-requests": "1s", "x-ratelimit-reset-tokens": "6m0s"}


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "30"} | BOTH, 30),
        ({"Retry-After": "Tue, 01 Jan 2030 00:02:00 GMT"}, 120),
        ({"retry-after-ms": "1500", "retry-after": "2"}, 1.5),
        ({"Retry-After": "soon"} | BOTH, 1),
        (BOTH | {"x-ratelimit-remaining-requests": "9", "x-ratelimit-remaining-tokens": "0"}, 360),
        ({"anthropic-ratelimit-tokens-reset": "2030-01-01T01:00:45+01:00"}, 45),
        ({"X-RateLimit-Reset": f"{NOW.timestamp() + 50:.0f}"}, 50),
        ({"X-RateLimit-Reset": f"{NOW.timestamp() + 50:.0f}000"}, 50),
        ({"RateLimit-Reset": "7"}, 7),
    ],
)
def test_the_reset_time_is_read(headers, seconds):
    assert limit_resets(headers, NOW) == NOW + timedelta(seconds=seconds)


@pytest.mark.parametrize("value", ["", "0", "-5", "nan", "inf", "1e300", "2001-01-01", "later"])
def test_a_past_or_senseless_time_is_no_reset(value):
    assert limit_resets({"Retry-After": value, "X-RateLimit-Reset": value}, NOW) is None
