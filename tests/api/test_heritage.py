"""What a follow-up inherits, from states alone."""

import re

import pytest

from stories import OWNER, Story, fold
from toedac.domain import commands as cmd
from toedac.domain.changes import ChangedFiles, FileTrail
from toedac.domain.completion import obstacle
from toedac.domain.decide import decide
from toedac.domain.errors import BadInput, Refused
from toedac.domain.helpers import AgentSpec, ReasonerSpec
from toedac.domain.progress import Focus
from toedac.domain.spec import TaskSpec
from toedac.engine.reasoning.briefs import bounded_target
from toedac.projections.threads import told
from toedac.settings import Settings
from toedac.taskfile.inheriting import joined
from toedac.taskfile.options import Options
from toedac.threads.bequest import bequest
from toedac.threads.line import LineOfWork

SETTINGS, NOW = Settings(), Story().state.at


class Thread:
    def __init__(self):
        self.states, self.warnings = [], []

    def add(self, *checks, criteria=(), target=None, drop=(), options=None, then=None, **keys):
        """A follow-up if there is a task before it. ``then`` is how its state ends up."""
        target = {"goal": "g", "criteria": criteria, **(target or {})}
        line = LineOfWork(self.states, [], [])
        heritage = bequest(line, drop, self.warnings.append) if self.states else None
        keys = keys if self.states else {"agent": "claude", **keys}
        spec, heritage = joined(
            TaskSpec.model_validate({"target": target, **keys}),
            SETTINGS,
            Options(checks=checks, heritage=heritage, **(options or {})),
        )
        name = f"task{len(self.states) + 1:04}"
        creation = cmd.CreateTask(name, "thread", "p", "/w", spec, heritage=heritage)
        state = fold(None, decide(None, cmd.Command("c", NOW, OWNER, creation)))
        self.states.append(state.model_copy(update={"status": "completed", **(then or {})}))
        return state


def checks(state):
    return {criterion.id: criterion.run for criterion in state.spec.target.criteria}


@pytest.fixture
def thread():
    return Thread()


def test_checks_get_ids_that_are_new_to_the_thread_and_identical_ones_run_once(thread):
    thread.add("a", "b")
    assert checks(thread.add("c", "a")) == {"check3": "c", "check": "a", "check2": "b"}
    last = thread.add("d")
    assert checks(last) == {"check4": "d", "check": "a", "check2": "b", "check3": "c"}
    sources = {name: kept.proof.task for name, kept in last.heritage.criteria.items()}
    assert sources == {"check": "task0001", "check2": "task0001", "check3": "task0002"}


def test_written_ids_that_collide_are_told_apart_by_their_tasks(thread):
    thread.add(criteria=[{"id": "t", "run": "old"}])
    second = thread.add(criteria=[{"id": "t", "run": "new"}])
    assert checks(second) == {"t": "new", "t@task0001": "old"}
    with pytest.raises(BadInput, match=r"ambiguous.*\n  t@task0001: old.*\n  t@task0002: new"):
        thread.add("x", drop=["t"])
    assert checks(thread.add("x", drop=["t@task0001"])) == {"check": "x", "t": "new"}


def test_a_drop_is_for_good_though_its_task_fails_and_covers_every_proof(thread):
    thread.add("a", "b")
    thread.add("a")
    thread.add("c", drop=["check"], then={"status": "failed"})
    assert checks(thread.add("d", drop=["check"])) == {"check3": "d", "check2": "b"}
    with pytest.raises(BadInput, match=r'no criterion "chek".*\n  check2: b.*\n  check3: d'):
        thread.add("e", drop=["chek"])
    thread.add("a")
    assert sorted(checks(thread.add("e")).values()) == ["a", "b", "d", "e"]


REVERTED = FileTrail(changes=ChangedFiles(added=("f",)), reverted=("f",))


@pytest.mark.parametrize(
    "ending",
    [
        {"status": "failed"},
        {"status": "cancelled"},
        {"status": "needs_input"},
        {"attached": "terminal"},
        {"trail": REVERTED},
    ],
)
def test_only_a_result_that_stands_binds(thread, ending):
    thread.add("a")
    thread.add("b", then={"outputs": {"URL": "gone"}, **ending})
    last = thread.add("c")
    assert (sorted(checks(last).values()), last.variables) == (["a", "c"], {})


@pytest.mark.parametrize(
    ("criterion", "plan", "inherited"),
    [
        ({"human": "Nice?", "run": "x"}, [], None),
        ({"judge": "Nice.", "file": "x"}, [], None),
        ({"diff": "src/", "contains": "x"}, [], None),
        ({"diff": "src/", "contains": "x", "run": "y"}, [], {"run": "y"}),
        ({"junit": "r.xml"}, [], {"junit": "r.xml"}),
        ({"junit": "r.xml"}, [{"run": "t -o r.xml"}], {"junit": "r.xml", "run": "t -o r.xml"}),
        ({"junit": "r.xml"}, [{"run": "ship -o r.xml", "once": True}], "warned"),
        ({"coverage": "c.xml"}, [{"run": "make"}], "warned"),
    ],
)
def test_what_becomes_of_each_kind_of_criterion(thread, criterion, plan, inherited):
    plan = [{"id": "a", **action} for action in plan]
    thread.add(criteria=[{"id": "c", **criterion}], plan=plan, reasoner="m")
    kept = thread.add("own").heritage.criteria.get("c")
    found = kept and kept.criterion.model_dump(exclude_defaults=True, exclude={"id"})
    assert ("warned" if any("c@task0001" in w for w in thread.warnings) else found) == inherited


def test_the_same_command_under_another_value_is_another_criterion(thread):
    thread.add("./page.sh", inputs={"PAGE": "home"}, shell="posix", then={"outputs": {"V": "1"}})
    thread.add("./page.sh", inputs={"PAGE": "about"}, shell="posix")
    last = thread.add("own")
    assert last.variables == {"PAGE": "about", "V": "1"}
    kept = [(k.inputs["PAGE"], k.shell) for k in last.heritage.criteria.values()]
    assert (kept, last.spec.shell) == ([("home", "posix"), ("about", "posix")], None)


def test_limits_add_up_and_are_never_lost(thread, monkeypatch):
    monkeypatch.setenv("SET", "value")
    grant = {"sandbox": True, "network": True, "deny": ["rm *"], "allow": ["make"]}
    limits = {"must_not": ["x"], "protect": ["tests/", "!tests/new"]}
    thread.add("use $NAMED", target=limits, grant=grant, secrets=["SET", "NAMED", "UNUSED"])
    spec = thread.add(
        "b", target={"must_not": ["y"], "protect": ["tests/"]}, grant={"sandbox": False}
    ).spec
    assert (spec.target.must_not, spec.target.protect) == (("x", "y"), ("!tests/new", "tests/"))
    assert spec.grant.model_dump(exclude_defaults=True) == {
        "sandbox": True,
        "network": True,
        "deny": ("rm *",),
    }
    assert (spec.project, spec.secrets) == ("p", ("SET", "NAMED"))
    assert "UNUSED" in thread.warnings[0]


@pytest.mark.parametrize(
    ("first", "options", "helpers"),
    [
        ({}, {}, ("claude", None)),
        ({}, {"agent": AgentSpec(name="codex")}, ("codex", None)),
        ({}, {"reasoner": ReasonerSpec(model="m")}, (None, "m")),
        ({"agent": None, "reasoner": "m"}, {}, (None, "m")),
        ({"agent": None, "reasoner": "m"}, {"agent": AgentSpec(name="codex")}, ("codex", None)),
        ({"reasoner": "m"}, {"reasoner": ReasonerSpec(model="n")}, ("claude", "n")),
        ({"agent": None, "plan": [{"id": "a", "agent": "codex"}]}, {}, ("codex", None)),
    ],
)
def test_who_does_the_work(thread, first, options, helpers):
    thread.add("a", **first)
    spec = thread.add(options=options).spec
    assert (spec.agent and spec.agent.name, spec.reasoner and spec.reasoner.model) == helpers


def test_a_goal_alone_needs_a_worker_and_something_to_show_for_it(thread):
    thread.add("a", agent=None)
    with pytest.raises(BadInput, match="no agent or reasoner"):
        thread.add()
    bare = thread.add(agent="claude", drop=["check"])
    assert [criterion.human for criterion in bare.spec.target.criteria] == ["Is this done? g"]


def test_no_work_is_no_completion_without_the_owners_word():
    story = Story(plan=[]).planned().checked()
    assert obstacle(story.state) is None
    idle = story.state.last_check.model_copy(update={"no_work": True})
    story.state = story.state.model_copy(update={"last_check": idle})
    with pytest.raises(Refused, match="not accepted"):
        story.when(cmd.Complete())


def test_an_amendment_keeps_all_that_was_inherited(thread):
    thread.add("a", target={"protect": ["tests/"]})
    heritage = thread.add("b").heritage
    file = TaskSpec.model_validate(
        {"target": {"goal": "g", "criteria": [{"id": "check", "run": "c"}]}}
    )
    spec, _ = joined(file, SETTINGS, Options(heritage=heritage))
    assert [(c.id, c.run) for c in spec.target.criteria] == [
        ("check", "c"),
        ("check@task0001", "a"),
    ]
    assert (spec.target.protect, spec.agent.name) == (("tests/",), "claude")


def test_what_a_model_is_told_stops_growing(thread):
    long = {"focus": Focus(notes=("n" * 5000,) * 20)}
    long["trail"] = FileTrail(changes=ChangedFiles(added=tuple(f"file{n}" for n in range(999))))
    first = thread.add("c0", target={"goal": "first " * 999}, inputs={"N": "1"}, then=long)
    for number in range(2, 200):
        target = first.spec.target.model_copy(update={"goal": f"goal {number}"})
        spec = first.spec.model_copy(update={"target": target, "inputs": {"N": str(number)}})
        thread.states.append(thread.states[0].model_copy(update={"id": f"t{number}", "spec": spec}))
    last = thread.add("own")
    text = "\n".join(told(last.heritage))
    assert len(text) < 8000
    assert re.search(r"first.*191 tasks left out.*goal 199\n", text, re.DOTALL)
    assert (len(last.spec.target.criteria), len(bounded_target(last).criteria)) == (200, 16)
