import pytest

from stories import OWNER, SPEC, Story
from toedac.domain import commands as cmd
from toedac.domain.planning import written_plan
from toedac.domain.spec import TaskSpec

A, B = {"id": "a", "run": "extract $N"}, {"id": "b", "run": "report"}
APART, NEW = {"id": "apart", "run": "lint", "needs": []}, {"id": "new", "run": "clean"}


@pytest.mark.parametrize(
    ("changes", "again"),
    [
        ({}, ()),
        ({"plan": [A | {"run": "other"}, B, APART]}, ("a", "b")),
        ({"plan": [A, B | {"run": "other"}, APART]}, ("b",)),
        ({"plan": [A | {"id": "renamed"}, B, APART]}, ("b",)),
        ({"plan": [A, NEW, B, APART]}, ("b",)),
        ({"plan": [NEW, A, B, APART]}, ()),
        ({"plan": [NEW, A | {"needs": ["new"]}, B, APART]}, ("a", "b")),
        ({"plan": [A, B, APART, NEW]}, ()),
        ({"inputs": {"N": "2", "M": "1"}}, ("a", "b")),
        ({"inputs": {"N": "1", "M": "2"}}, ()),
    ],
)
def test_what_runs_again_after_an_amendment(changes, again):
    first = {"plan": [A, B, APART], "inputs": {"N": "1", "M": "1"}}
    story = Story(**first)
    story.planned()
    for name in ("a", "b", "apart"):
        story.attempt(name)
    story.when(cmd.Pause())
    story.when(cmd.Amend(TaskSpec.model_validate(SPEC | first | changes)), OWNER)
    assert written_plan(story.state).changed == again
