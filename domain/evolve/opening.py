"""From a task's creation to its plan."""

from __future__ import annotations

from toedac.domain import events as ev
from toedac.domain.evolve.changes import (
    Changes,
    forgetting,
    keeping,
    no_longer_exporting,
    observing_again,
    on,
    passed,
    spending,
    then,
    with_step,
)
from toedac.domain.frozenmap import FrozenMap
from toedac.domain.phases import (
    ESTIMATE_STEP,
    OBSERVE_STEP,
    PLAN_STEP,
    TARGET_STEP,
    kind_of,
    step_for,
)
from toedac.domain.plan import Plan
from toedac.domain.record import Record
from toedac.domain.spec import reachable
from toedac.domain.state import TaskState
from toedac.domain.turns import programs

_FACTS_KEPT = 30


@on(ev.Amended)
def _(state: TaskState, record: Record[ev.Amended]) -> Changes:
    event, old = record.data, state.spec
    # What was failing or waiting starts afresh; what has run is remembered with its old plan.
    for step in state.steps:
        progress = state.progress(step)
        if kind_of(step) != "action":
            state = then(state, forgetting(state, [step]))
        elif progress.status == "failed" and not progress.child_waits:
            state = then(state, with_step(state, step, status="pending"))
    totals = {k: v for k, v in event.spec.budget if v != getattr(old.budget, k)}
    # A child's grant, reasoner and share were derived from its parent's when it began.
    lowered = any(_lower(total, getattr(state.budget, key)) for key, total in totals.items())
    narrowed = lowered or (old.grant, old.reasoner) != (event.spec.grant, event.spec.reasoner)
    edited = {name for name, new in event.library.items() if state.library.get(name, new) != new}
    rewritten = (
        name
        for name, new in event.library.items()
        if narrowed or edited & {name, *reachable(new.spec, event.library)}
    )
    given = [name for name, value in event.spec.inputs.items() if old.inputs.get(name) != value]
    return {
        **no_longer_exporting(state, (*given, *event.spec.secrets)),
        "spec": event.spec,
        "heritage": event.heritage,
        "library": state.library | event.library,
        "source": event.source,
        "rewritten": (*state.rewritten, *rewritten),
        "changed_inputs": (*state.changed_inputs, *(name for name in given if name in old.inputs)),
        "budget": state.budget.model_copy(update=totals),
        "plan": Plan(actions=tuple(state.graph.actions.values())) if state.plan_version else None,
        "steps": state.steps,
        "episodes": FrozenMap(
            {s: e for s, e in state.episodes.items() if state.progress(s).child_waits}
        ),
        "stage": "target",
        "rounds": {},
        "ailments": {},
        **dict.fromkeys(("answered", "accepted", "cleared"), ()),
        **dict.fromkeys(("proposal", "chosen_probes", "survey", "last_check", "replanned")),
        "wakes": None,
    }


@on(ev.TargetProposed)
def _(state: TaskState, record: Record[ev.TargetProposed]) -> Changes:
    return passed(state, TARGET_STEP) | {"proposal": record.data.target}


@on(ev.TargetFixed)
def _(state: TaskState, record: Record[ev.TargetFixed]) -> Changes:
    fixed = {"target_version": record.data.target_version, "baseline": record.data}
    if not (state.baseline or state.origin):
        fixed |= {"commit": record.data.commit, "branch": record.data.branch}
    settled = {"came_from": None, "trace": state.trace.model_copy(update={"accepted": False})}
    return passed(state, TARGET_STEP) | fixed | settled | {"stage": "observe"}


@on(ev.ReasonerCalled)
def _(state: TaskState, record: Record[ev.ReasonerCalled]) -> Changes:
    answered = state.answered_by_reasoner or record.data.reply is not None
    unserved = state.unserved + 1 if record.data.failure_class in ("rate-limit", "network") else 0
    known = {"answered_by_reasoner": answered, "unserved": unserved}
    return spending(state, record.data.usage) | known


@on(ev.ProbesChosen)
def _(state: TaskState, record: Record[ev.ProbesChosen]) -> Changes:
    return passed(state, OBSERVE_STEP) | {"chosen_probes": record.data.probes}


@on(ev.Probed)
def _(state: TaskState, record: Record[ev.Probed]) -> Changes:
    name, result = record.data.probe, record.data.result
    step = step_for("probe", name)
    earlier = [(key, fact) for key, fact in state.facts.items() if key != name]
    facts = {"facts": dict(earlier[-_FACTS_KEPT:]) | {name: result}}
    if result.verdict == "met":
        return facts | passed(state, step)
    # If the probe matters, the failure that follows takes it out of "skipped" again.
    return facts | with_step(state, step, status="skipped")


@on(ev.Observed)
def _(state: TaskState, record: Record[ev.Observed]) -> Changes:
    return {"stage": "estimate"}


@on(ev.Estimated)
def _(state: TaskState, record: Record[ev.Estimated]) -> Changes:
    state = then(state, passed(state, ESTIMATE_STEP))
    changes = keeping(state, "steps", "episodes", "answered") | {"estimate": record.data}
    return changes | (
        observing_again(state) if record.data.verdict == "observe" else {"stage": "plan"}
    )


@on(ev.Planned)
def _(state: TaskState, record: Record[ev.Planned]) -> Changes:
    event, plan = record.data, record.data.plan
    state = then(state, passed(state, PLAN_STEP))
    if plan:
        state = _carried_over(state, plan)
    elif state.plan:
        state = then(
            state, forgetting(state, (step_for("action", a.id) for a in state.plan.actions))
        )
    changes = keeping(state, "steps", "episodes", "open", "focus") | {"answered": (), "cleared": ()}
    if event.criteria:
        criteria = (*state.spec.target.criteria, *event.criteria)
        target = state.spec.target.model_copy(update={"criteria": criteria})
        changes["spec"] = state.spec.model_copy(update={"target": target})
        changes["target_version"] = state.target_version + 1
    return changes | {
        "plan": plan,
        "rewritten": (),
        "changed_inputs": (),
        "plan_version": event.plan_version,
        "stage": "review" if "plan" in state.spec.review else "work",
        "last_check": None,
        "resets": state.resets + 1,
    }


def _lower(new: float | None, old: float | None) -> bool:
    return new is not None and (old is None or new < old)


def _carried_over(state: TaskState, plan: Plan) -> TaskState:
    unstarted = [
        s for s in state.steps if kind_of(s) == "action" and not state.steps[s].first_start
    ]
    state = then(state, forgetting(state, unstarted))
    before = programs((state.plan or plan).actions)
    same = {key for key, program in programs(plan.actions).items() if before.get(key) == program}
    known = {
        name: {key: value for key, value in getattr(state.focus, name).items() if key in same}
        for name in ("conversations", "rests")
    }
    state = then(state, {"focus": state.focus.model_copy(update=known)})
    for name in (*plan.idle, *plan.changed):
        step, again = step_for("action", name), name in plan.changed
        if again or not state.progress(step).done:
            status = "pending" if again else "skipped"
            changes = with_step(state, step, status=status, awaiting=None, child_waits=False)
            if state.handling(step) is None:
                changes["episodes"] = state.episodes.set(step, None)
            state = then(state, changes | {"open": state.open.set(step, None)})
    return state
