"""What a child gets from its parent: a share of the budget, and a grant that is no wider."""

from graphlib import TopologicalSorter
from hashlib import sha256

from toedac.domain.budget import Budget, Limit, Spend
from toedac.domain.grant import Grant
from toedac.domain.phases import step_for
from toedac.domain.spec import TaskSpec
from toedac.domain.state import TaskState
from toedac.domain.work import AttemptKey

_ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def child_id(parent: str, key: AttemptKey) -> str:
    """The same attempt always names the same child, so a crash cannot make two."""
    digest = sha256(f"{key.idempotency_key(parent)}:{key.number}".encode()).digest()
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:22])


def spent_limit(state: TaskState, *limits: Limit) -> Limit | None:
    """The first of these limits that allows nothing more."""
    used = state.committed.model_dump() | {"depth": 0}
    budget = state.budget.model_dump()
    return next((k for k in limits if budget[k] is not None and used[k] >= budget[k]), None)


def child_spec(
    parent: TaskState, action: str, written: TaskSpec, inputs: dict[str, str]
) -> TaskSpec:
    own = parent.spec
    escalate = written.recovery.escalate if own.recovery.escalate == "ask" else "fail"
    inherited = {
        "inputs": written.inputs | inputs,
        "secrets": tuple(dict.fromkeys((*own.secrets, *written.secrets))),
        "shell": written.shell or own.shell,
        "reasoner": written.reasoner or own.reasoner,
        "checkpoints": written.checkpoints or own.checkpoints,
        "recovery": written.recovery.model_copy(update={"escalate": escalate}),
        "grant": _narrowed(written.grant, own.grant),
        "budget": _share(parent, written.budget, _slots(parent, action)),
    }
    return written.model_copy(update=inherited)


def unspent(budget: Budget, spent: Spend) -> Spend:
    return Spend(
        tokens=max((budget.tokens or 0) - spent.tokens, 0),
        usd=max((budget.usd or 0) - spent.usd, 0),
        children=max(budget.children - spent.children, 0),
    )


def turn_share(state: TaskState, action: str) -> Spend:
    """What one turn of an agent may spend, while others may run beside it."""
    left, slots = unspent(state.budget, state.committed), _slots(state, action)
    return Spend(tokens=left.tokens // slots, usd=int(left.usd / slots * 1e9) / 1e9)


def _share(parent: TaskState, asked: Budget, slots: int) -> Budget:
    budget, left = parent.budget, unspent(parent.budget, parent.committed)
    ceiling = budget.model_copy(
        update={
            "time": max(budget.time - parent.seconds, 0.001),
            "depth": budget.depth - 1,
            "children": max(left.children - slots, 0) // slots,
            "tokens": None if budget.tokens is None else left.tokens // slots,
            "usd": None if budget.usd is None else int(left.usd / slots * 1e9) / 1e9,
        }
    )
    own = asked.model_dump(exclude_defaults=True)
    lower = {k: v for k, v in own.items() if getattr(ceiling, k) is None or v < getattr(ceiling, k)}
    return ceiling.model_copy(update=lower)


def _slots(parent: TaskState, action: str) -> int:
    """Among how many the rest is split. What one child leaves goes to those that start later."""
    if parent.spec.parallel == 1:
        return 1
    graph, later = parent.graph, set[str]()
    for name in TopologicalSorter(graph.needs).static_order():
        if name in graph.actions and any(n == action or n in later for n in graph.needs[name]):
            later.add(name)
    spenders = (a.id for a in graph.actions.values() if (a.task or a.agent) and a.id not in later)
    steps = (step_for("action", name) for name in spenders)
    rivals = sum(not parent.progress(s).done and s not in parent.reserved for s in steps)
    return max(min(parent.spec.parallel - len(parent.reserved), rivals), 1)


def _narrowed(child: Grant, parent: Grant) -> Grant:
    """Patterns cannot be intersected, so the ancestors' grants are also kept as ceilings."""
    changes: dict[str, object] = {"allow": child.allow or parent.allow}
    if parent.sandbox:
        changes["sandbox"] = True
        changes["network"] = parent.network and (child.network or not child.sandbox)
        shared = tuple(path for path in child.writable if path in parent.writable)
        changes["writable"] = shared if child.sandbox else parent.writable
    return child.model_copy(update=changes)
