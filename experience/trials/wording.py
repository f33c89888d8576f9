"""A trial in words and signs, for the terminal and the console alike."""

from collections import Counter
from collections.abc import Iterator

from toedac.domain.phases import name_of
from toedac.domain.text import SHORT_ID, at_most, count, one_line, shorten
from toedac.domain.trials import TrialCase, TrialPlan, TryOutcome
from toedac.experience.trials.report import CaseResult, Trial, TrialFix

SIGNS: dict[TryOutcome, tuple[str, str]] = {
    "recovered": ("+", "recovered"),
    "changed": ("~", "another error"),
    "unchanged": (".", "the same error"),
    "fix_failed": ("x", "the fix failed"),
    "blocked": ("?", "blocked by the sandbox"),
}


def letter(place: int) -> str:
    """A, B … Z, AA, AB …"""
    return (letter(place // 26 - 1) if place >= 26 else "") + chr(65 + place % 26)


def name(case: TrialCase | CaseResult) -> str:
    return f"{case.task[:SHORT_ID]} {shorten(name_of(case.step), 20)}"


def about(case: CaseResult) -> str:
    if case.verdict == "reproduced":
        return case.error + f" ({case.detail})" * bool(case.detail)
    if case.verdict == "flaky":
        return "flaky: it passed with no fix" + f"; {case.detail}" * bool(case.detail)
    return f"{(case.verdict or 'not run yet').replace('_', ' ')}: {case.detail or case.error}"


def ran(fix: TrialFix) -> str:
    """What stands behind the name of a remedy or a template."""
    commands = [shorten(one_line(each), 120) for each in fix.commands if each != fix.fix]
    return f"ran {', '.join(at_most(3, commands))}" if commands else ""


def trouble(fix: TrialFix) -> str:
    how = f"blocked on {count(fix.blocked, 'case')}" if fix.blocked else "failed"
    return f"{how}: {one_line(fix.error or '')}"


def tally(trial: Trial) -> str:
    waiting = trial.cases - trial.reproduced - trial.flaky - trial.not_reproduced
    others = {"flaky": trial.flaky, "not reproduced": trial.not_reproduced, "not run yet": waiting}
    rest = "".join(f", {number} {kind}" for kind, number in others.items() if number)
    return f"{count(trial.cases, 'case')}: {trial.reproduced} reproduced{rest}"


def conclusion(trial: Trial) -> str:
    if not trial.cases:
        return "No failure that can run again matches." if trial.skipped else "No failure matches."
    if not any(fix.tried for fix in trial.fixes):
        return "No fix has been measured."
    if not trial.leader:
        return "No fix has cured a case."
    if not (lead := trial.lead):
        return f"`{trial.leader}` had no rival."
    if not lead.shared:
        return (
            f"`{lead.fix}` is not shown to be ahead of `{lead.rival}`: they had no case in common."
        )
    split = f"it alone cured {count(lead.wins, 'case')}, and the other alone {lead.losses}"
    figures = f"{split}; paired p {'< 0.001' if lead.p < 0.001 else f'= {lead.p:.3f}'}"
    if lead.ahead:
        others = "every other" + " that was measured" * any(not fix.tried for fix in trial.fixes)
        return f"`{lead.fix}` is ahead of {others}. Against `{lead.rival}`, {figures}."
    return f"`{lead.fix}` is not shown to be ahead of `{lead.rival}`: {figures}."


def left_out(trial: Trial | TrialPlan) -> Iterator[str]:
    for why, number in Counter(each.why for each in trial.skipped).items():
        yield f"{count(number, 'failure')} left out: {why}"
    for fix, why in trial.withheld.items():
        yield f"`{fix}` left out: {why}"
    if trial.more:
        yield "Older failures match too; see --limit."


def remarks(trial: Trial) -> Iterator[str]:
    """What is in doubt, was left out or is left to do."""
    doubts = Counter(each.detail for each in trial.results if each.verdict == "flaky")
    for detail, number in doubts.items():
        if detail:
            yield f"{count(number, 'flaky case')} may have passed only because {detail}"
    yield from left_out(trial)
    if trial.status != "finished":
        how = {"out_of_time": "ran out of time", "interrupted": "was interrupted"}
        state = how.get(trial.status, "is running, or was killed")
        yield f"It {state}. To go on: toedac trial --resume {trial.id[:SHORT_ID]}"
