"""Long values and patches keep what differs."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toedac.projections.changes.excerpts import contrast, patch_excerpt
from toedac.projections.changes.files import file_patch
from toedac.server.console.zone import zone_of

TEXT = st.text("ab \n\t", max_size=40)


@settings(max_examples=60)
@given(TEXT, TEXT, TEXT)
def test_values_that_differ_never_read_the_same(shared, one, two):
    old, new = contrast(shared + one, shared + two, 12)
    assert (old == new) == (one == two)
    assert max(len(old), len(new)) <= 14 and "\n" not in old + new


def test_a_long_line_is_cut_round_its_change_and_a_cut_is_told():
    patch = file_patch("a.js", *(b"x" * 9000 + end + b"y" * 9000 for end in (b"old", b"new")))
    assert patch_excerpt(patch, 50_000) == patch
    cut = patch_excerpt(patch, 5000)
    assert "xoldy" in cut and "xnewy" in cut and len(cut) < 5000
    assert cut.endswith("[… left out: parts of long lines …]\n")
    assert patch_excerpt("+a\n" * 30, 5000, 20) == "+a\n" * 20 + "[… left out: 10 more lines …]\n"


@pytest.mark.parametrize(
    ("cookie", "minutes"),
    [("Europe/Berlin|60", 120), ("No/Such|330", 330), ("", 0), ("Europe|x", 0), ("/|99999", 0)],
)
def test_the_browsers_zone_is_its_name_or_else_its_offset(cookie, minutes):
    summer = datetime(2026, 7, 1, tzinfo=UTC).astimezone(zone_of(cookie))
    assert summer.utcoffset() == timedelta(minutes=minutes)
