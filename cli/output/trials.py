"""A trial for people: what it will run, how far it is, and what it has found."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable

from toedac.cli.output import paint, print_table, safe, say
from toedac.domain import events as ev
from toedac.domain.base import format_duration
from toedac.domain.text import SHORT_ID, count, one_line, shorten
from toedac.domain.trials import TrialPlan
from toedac.experience.trials import wording
from toedac.experience.trials.report import PLAIN_RETRY, CaseResult, Trial, TrialFix, TrialState


def announce(plan: TrialPlan, tell: Callable[[str], None]) -> None:
    request, cases = plan.request, plan.cases
    online = sum(request.network or case.network for case in cases)
    where = "in the sandbox" + f", {online} of them with the network" * bool(online)
    where = where if request.sandbox else "with your own rights, outside the sandbox"
    tell(f"Will run {count(len(cases), 'case')} in scratch copies, {where}.")
    parts: dict[str, Iterable[str]] = {
        "The failed steps": (command for case in cases for command in case.commands),
        "The fixes": (str(each.fix or PLAIN_RETRY) for case in cases for each in case.fixes),
        "What came before, if it is a service or the files are not enough": (
            command for case in cases for command in dict.fromkeys(case.earlier)
        ),
    }
    for title, commands in parts.items():
        if counted := Counter(commands):
            tell(f"{title}:")
        for command, number in counted.items():
            tell(f"  {number:>3} x {one_line(command)}")


def print_plan(plan: TrialPlan) -> None:
    announce(plan, say)
    for remark in wording.left_out(plan):
        say(one_line(remark), "yellow")


def tell_progress(findings: TrialState, event: ev.Event | None) -> None:
    """A line for each case and each try, on standard error."""
    cases = findings.plan.cases
    if event is None:
        return announce(findings.plan, _tell) if cases else None
    if isinstance(event, ev.CaseRun):
        what, how = "no fix", event.verdict.replace("_", " ")
    elif isinstance(event, ev.FixTried):
        what, how = str(event.tried.fix or PLAIN_RETRY), wording.SIGNS[event.outcome][1]
    else:
        return None
    place = [(case.task, case.version) for case in cases].index((event.task, event.version))
    case = f"case {place + 1} of {len(cases)}  {wording.name(cases[place])}"
    _tell(f"{case}  {shorten(one_line(what), 70)}: {how}")


def _tell(text: str) -> None:
    sys.stderr.write(paint(safe(text), "dim", sys.stderr) + "\n")


def print_trial(trial: Trial) -> None:
    say(f"Trial {trial.id[:SHORT_ID]}, on {trial.request.subject}. {wording.tally(trial)}", "bold")
    letters = {fix.fix: wording.letter(place) for place, fix in enumerate(trial.fixes)}
    if trial.fixes:
        say()
        header = ("", "RECOVERED", "RATE (95% INTERVAL)", "TIME", "FIX")
        print_table(header, ((letters[fix.fix], *_figures(fix), fix.fix) for fix in trial.fixes))
        for fix in trial.fixes:
            if ran := wording.ran(fix):
                say(f"  {letters[fix.fix]} {ran}", "dim")
            if fix.error:
                say(f"  {letters[fix.fix]} {wording.trouble(fix)}", "yellow")
    if trial.results:
        say()
        rows = (_picture(each, letters) for each in trial.results)
        print_table(("CASE", *letters.values(), "ERROR"), rows, crop_last=True)
        seen = {outcome for each in trial.results for outcome in each.outcomes.values()}
        legend = (" ".join(sign) for outcome, sign in wording.SIGNS.items() if outcome in seen)
        if seen:
            say("   ".join(legend), "dim")
    say()
    say(wording.conclusion(trial))
    for remark in wording.remarks(trial):
        say(one_line(remark), "yellow")


def _figures(fix: TrialFix) -> tuple[str, str, str]:
    if fix.rate is None or fix.interval is None:
        return "-", "-", "-"
    rate = f"{fix.rate:.0%} ({fix.interval[0]:.0%}-{fix.interval[1]:.0%})"
    return f"{fix.recovered} of {fix.tried}", rate, format_duration(fix.seconds or 0)


def _picture(case: CaseResult, fixes: Iterable[str]) -> list[str]:
    signs = [wording.SIGNS[case.outcomes[f]][0] if f in case.outcomes else "" for f in fixes]
    return [wording.name(case), *signs, wording.about(case)]
