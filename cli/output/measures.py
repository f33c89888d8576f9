"""What `strategies` measures, as tables for people."""

from collections.abc import Sequence

from toedac.cli.output import local_time, print_table, say
from toedac.domain.base import format_duration
from toedac.domain.text import SHORT_ID, count, shorten
from toedac.experience.measures.differences import (
    MEASURES,
    RateComparison,
    RateDifference,
    SideRate,
)
from toedac.experience.measures.strategies import PERIODS, Row, periods
from toedac.experience.measures.uncured import QUESTION_MINUTES, UncuredFailure

_TOO_FEW = "too few cases"
_UNCURED_SHOWN = 20


def print_rates(rows: Sequence[Row], by: str | None) -> None:
    def cells(row: Row) -> dict[str, object]:
        rate = _percent(row["rate"], row["interval"])
        found = {
            "CLASS": ", ".join(row.get("classes") or [row["failure_class"]]),
            "STRATEGY": ", ".join(row.get("strategies") or [row["strategy"]]),
            "TRIED": row["tried"],
            "CLEARED": row["cleared"],
            "RECOVERED": row["recovered"],
            "TARGET MET": row["target_met"],
            "RATE (95% INTERVAL)": f"{rate} {_TOO_FEW}" if row["too_few"] else rate,
        }
        if explored:
            unknown = _TOO_FEW if row["effective_size"] else "-"
            interval = row["weighted_interval"]
            found["WEIGHTED"] = _percent(row["weighted_rate"], interval) if interval else unknown
        found["TO RECOVER"] = (
            f"{format_duration(row['seconds_to_recover'])}, {row['attempts_to_recover']:.1f} tries"
            if row["recovered"]
            else "-"
        )
        if any(each["tokens_to_recover"] for each in rows):
            tokens, usd = row["tokens_to_recover"], row["usd_to_recover"]
            found["COST"] = f"{tokens:,.0f} tokens" + f", ${usd:.4f}" * bool(usd) if tokens else "-"
        if by:
            found[_heading(by)] = row[by] or "-"
        if "error" in row:
            others = f" (and {count(row['errors'] - 1, 'other')})" * (row["errors"] > 1)
            found["FOR"] = shorten(row["error"], 80) + others
        return found

    if not rows:
        say("No finished handlings.")
        return
    explored = any(row["effective_size"] for row in rows)
    table = [cells(row) for row in rows]
    print_table(list(table[0]), (list(line.values()) for line in table))
    if by in PERIODS:
        _print_interruptions(rows, by)


def _print_interruptions(rows: Sequence[Row], by: str) -> None:
    say()
    print_table(
        (_heading(by), "EPISODES", "HUMAN INTERRUPTIONS", "PER EPISODE"),
        (
            (*each, f"{each.interruptions / each.episodes:.2f}" if each.episodes else "-")
            for each in periods(rows, by)
        ),
    )


def _heading(by: str) -> str:
    return "DAY (UTC)" if by == "day" else by.upper()


def _percent(rate: float, interval: Sequence[float]) -> str:
    return f"{rate:.0%} ({interval[0]:.0%}-{interval[1]:.0%})"


def print_comparison(comparison: RateComparison, by: str | None) -> None:
    def cells(row: RateDifference) -> tuple[str, ...]:
        return _share(row.before), _share(row.after), row.in_points, row.verdict

    def names(row: RateDifference) -> list[object]:
        return [row.failure_class, row.strategy] * (by != "command")

    say(comparison.title, "bold")
    sides = (
        ("BEFORE", "AFTER") if comparison.split == "time" else (comparison.before, comparison.after)
    )
    header = (*sides, "DIFFERENCE IN POINTS (95%)", "VERDICT")
    print_table(("", *header), ((MEASURES[r.measure], *cells(r)) for r in comparison.overall))
    if comparison.rows:
        say("\nTries that recovered", "bold")
        print_table(
            (*["CLASS", "STRATEGY"] * (by != "command"), *header, *([by.upper()] if by else [])),
            ((*names(r), *cells(r), *[r.part or "-"] * bool(by)) for r in comparison.rows),
        )
    say()
    for finding in comparison.findings:
        say(finding)


def _share(side: SideRate) -> str:
    return f"{side.rate:.0%} ({side.successes} of {side.cases})" if side.cases else "no cases"


def print_uncured(failures: Sequence[UncuredFailure]) -> None:
    if not failures:
        say("No failure is without a cure.")
        return
    print_table(
        ("TIME", "QUESTIONS", "EPISODES", "WAITING", "LAST SEEN", "LOOK AT", "CLASS", "ERROR"),
        (
            (
                *(format_duration(each.seconds), each.questions, each.episodes, each.waiting),
                local_time(each.last_seen)[:-3],
                f"{each.task[:SHORT_ID]} --at {each.version}",
                *(each.failure_class, shorten(each.error)),
            )
            for each in failures[:_UNCURED_SHOWN]
        ),
        crop_last=True,
    )
    if len(failures) > _UNCURED_SHOWN:
        say(f"and {len(failures) - _UNCURED_SHOWN:,} more, which --csv and --json include")
    say(f"\nThe costliest first, with a question counted as {QUESTION_MINUTES} minutes.", "dim")
    say(f"To look: toedac show {failures[0].task[:SHORT_ID]} --at {failures[0].version}", "dim")
