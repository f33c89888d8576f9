"""From a trial's events to its table and its paired test."""

from datetime import UTC, datetime

import pytest

from toedac.domain import events as ev
from toedac.domain.failures import Remedy
from toedac.domain.record import make_record
from toedac.domain.trials import PlannedFix, TrialCase, TrialPlan, TrialRequest
from toedac.domain.work import ENGINE
from toedac.experience.rates import sign_test
from toedac.experience.trials.report import TrialState
from toedac.experience.trials.wording import SIGNS, conclusion, letter

OUTCOMES = {sign: outcome for outcome, (sign, _) in SIGNS.items()}


def planned(command, rule=None):
    return PlannedFix(fix=Remedy(command=command), rule=rule, pattern=rule and f"remedy {rule}")


def report(*cases):
    """Each case maps a planned fix to the sign of its outcome."""
    where = [{"task": f"t{number}", "version": 9} for number in range(len(cases))]
    listed = [
        TrialCase(**at, step="action:a", error="boom", commands=("a",), fixes=tuple(case))
        for at, case in zip(where, cases, strict=True)
    ]
    events = [ev.TrialStarted(plan=TrialPlan(request=TrialRequest(), cases=tuple(listed)))]
    for at, case in zip(where, cases, strict=True):
        events.append(ev.CaseRun(**at, verdict="reproduced"))
        events += (ev.FixTried(**at, tried=f, outcome=OUTCOMES[case[f]], seconds=1) for f in case)
    now = datetime.now(UTC)
    return TrialState([make_record(e, "s", 1, now, "c", ENGINE) for e in events]).report("id")


def pictured(**rows):
    columns = zip(*rows.values(), strict=True)
    return report(*(dict(zip(map(planned, rows), signs, strict=True)) for signs in columns))


@pytest.mark.parametrize(
    ("wins", "losses", "p"), [(0, 0, 1), (5, 0, 0.0625), (0, 6, 0.03125), (9, 1, 0.021484375)]
)
def test_the_paired_test_is_exact(wins, losses, p):
    assert sign_test(wins, losses) == p


def test_a_leader_is_ahead_only_if_it_beats_every_other():
    clear = pictured(worse="++......", best="++++++++", worst="xxxx~~..")
    assert [(f.fix, f.recovered, f.tried, f.cleared) for f in clear.fixes] == [
        ("best", 8, 8, 8),
        ("worse", 2, 8, 2),
        ("worst", 0, 8, 2),
    ]
    assert (clear.lead.rival, clear.lead.wins, clear.lead.ahead) == ("worse", 6, True)
    near = pictured(best="++++++++", close="+++.....", worst="........")
    assert (near.lead.rival, near.lead.ahead) == ("close", False)
    assert "is not shown to be ahead of `close`" in conclusion(near)
    assert conclusion(pictured(none="..")) == "No fix has cured a case."


def test_nothing_is_ahead_of_a_fix_that_it_never_met():
    found = pictured(best="++++++++??", worse="........??", other="????????++")
    assert conclusion(found).endswith("ahead of `other`: they had no case in common.")
    assert "every other that was measured" in conclusion(
        pictured(best="++++++", worse="......", never="??????")
    )


def test_a_blocked_try_counts_for_nothing():
    found = pictured(local="++++++.", remote="??????+", never="???????")
    assert {f.fix: (f.tried, f.blocked, f.rate) for f in found.fixes} == {
        "local": (7, 0, 0.8571),
        "remote": (1, 6, 1.0),
        "never": (0, 7, None),
    }
    assert (found.lead.wins, found.lead.losses, found.lead.ahead) == (0, 1, False)


def test_a_remedy_that_gives_several_commands_is_one_fix():
    found = report(
        {planned("mkdir a", "folder"): "+", planned("npm ci", "npm"): "."},
        {planned("mkdir b", "folder"): "+", planned("npm ci", "npm"): ".", planned("mkdir a"): "."},
    )
    assert [(f.fix, f.recovered, f.tried) for f in found.fixes] == [
        ("remedy folder", 2, 2),
        ("mkdir a", 1, 2),
        ("npm ci", 0, 2),
    ]
    assert found.fixes[0].commands == ("mkdir a", "mkdir b")


def test_letters_do_not_run_out():
    assert [letter(n) for n in (0, 25, 26, 27, 702)] == ["A", "Z", "AA", "AB", "AAA"]
