import pytest

from toedac.projections.browsing.marks import marks_among

FAILED, CHECKED, AWAITED = "failure.recorded", "check.target", "child.awaited"


@pytest.mark.parametrize(
    ("lines", "failures"),
    [
        ([f"{FAILED} action:a", "task.stopping", "task.ended"], [1]),
        ([CHECKED, f"{FAILED} criterion:x", f"{FAILED} criterion:y"], [2, 3]),
        ([CHECKED, CHECKED, f"{FAILED} action:a"], [1, 2, 3]),
        (["act.lost action:a", f"{FAILED} action:b", f"{FAILED} action:a"], [2, 3]),
        (["reasoner.called", f"{FAILED} phase:decide"], [2]),
        ([f"{FAILED} action:a", f"{AWAITED} action:a", f"{AWAITED} action:a"], [1, 3]),
        ([f"{AWAITED} action:a", f"{FAILED} action:a"], [1, 2]),
    ],
)
def test_a_failure_is_marked_once(lines, failures):
    parts = enumerate((line.partition(" ") for line in lines), 1)
    rows = [{"version": n, "type": kind, "step": step or None} for n, (kind, _, step) in parts]
    assert [mark.version for mark in marks_among(rows) if mark.kind == "failure"] == failures
