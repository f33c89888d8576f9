"""The commit of a task that works in a worktree of its own."""

from toedac.domain.state import TaskState
from toedac.domain.text import SHORT_ID, shorten


def commit_message(state: TaskState) -> str:
    """Its last line names the task."""
    goal, check = state.spec.target.goal.strip(), state.last_check
    assert check
    lines = [subject := shorten(goal.partition("\n")[0], 72), ""]
    lines += [goal, ""] if subject != goal else []
    lines.append("Criteria, all met:")
    for criterion in state.spec.target.criteria:
        result, asked = check.results[criterion.id], criterion.model_dump(exclude_defaults=True)
        terms = (f"{key}: {value}" for key, value in asked.items() if key != "id")
        lines += ["", f"- {criterion.id} ({shorten(', '.join(terms), 400)})"]
        lines += [f"  {shorten(result.detail, 400)}"] if result.detail else []
        lines += [f"  evidence {e.hash[:12]}: {shorten(e.name)}" for e in result.evidence[:10]]
    if check.doubtful_changes:
        lines += ["", f"A check may rest on {shorten(', '.join(check.doubtful_changes), 2000)}."]
    lines += ["", f"`toedac evidence {state.id[:SHORT_ID]} HASH` prints a piece of evidence."]
    return "\n".join([*lines, "", f"Toedac-Task: {state.id}", ""])
