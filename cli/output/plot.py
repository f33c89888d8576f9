"""The pictures that `strategies --plot` draws."""

import math
import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path
from typing import TypeVar

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator, PercentFormatter

from toedac.cli.output import crop, notice, safe
from toedac.experience.measures.differences import MEASURES, RateComparison, RateDifference
from toedac.experience.measures.strategies import PERIODS, Period, Row, periods
from toedac.files import save

T = TypeVar("T")
_MOST_ROWS = 40
_CHINESE_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei")
_SERIES = (
    ("recovered", "rate", "interval", "o", "#0072b2"),
    ("target met", "target_rate", "target_interval", "s", "#009e73"),
    ("recovered, weighted", "weighted_rate", "weighted_interval", "D", "#d55e00"),
)


def save_plot(figure: Callable[[], Figure], path: Path) -> None:
    fonts = ["DejaVu Sans", *sorted({*_CHINESE_FONTS} & {*get_font_names()}), "sans-serif"]
    # A fix with two dollar signs in it is no formula.
    style = rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.family": fonts})
    with style, warnings.catch_warnings(record=True) as complaints:
        figure().savefig(picture := BytesIO(), format=path.suffix[1:].lower(), dpi=120)
    save(path, picture.getvalue(), "the plot")
    if path.suffix.lower() == ".png" and any("Glyph" in str(c.message) for c in complaints):
        notice("no font here has all the labels' characters; an .svg keeps them as text")


def rates_figure(rows: Sequence[Row], by: str | None) -> Figure:
    shown = _most_tried(rows, lambda row: row["tried"])
    heights = [1.4 + 0.42 * len(shown), *([2.4] if by in PERIODS and rows else [])]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    cut = f": the {len(shown)} most tried of {len(rows)}" if len(shown) < len(rows) else ""
    panels[0].set_title(f"Rates with 95% intervals{cut}" if rows else "No finished handlings")
    _draw_rates(panels[0], shown, by)
    if rows:
        figure.legend(loc="outside upper right", ncols=len(_SERIES), frameon=False)
    if by and len(panels) > 1:
        _draw_interruptions(panels[1], periods(rows, by), by)
    return figure


def _draw_rates(axes: Axes, rows: Sequence[Row], by: str | None) -> None:
    for order, (label, rate, interval, marker, colour) in enumerate(_SERIES):
        known = {at + (order - 1) / 4: row for at, row in enumerate(rows) if row[interval]}
        if known:
            lows, highs = zip(*(row[interval] for row in known.values()), strict=True)
            axes.hlines(list(known), lows, highs, colors=colour)
            rates = [row[rate] for row in known.values()]
            axes.plot(rates, list(known), marker, color=colour, markersize=5, label=label)
    _name_rows(axes, [_label(row, by) for row in rows])
    axes.set(xlim=(-0.02, 1.02))
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    for at in range(0, len(names), 2):
        axes.axhspan(at - 0.5, at + 0.5, color="0.95", zorder=0)
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set(ylim=(max(len(names), 1) - 0.5, -0.5))


def _label(row: Row, by: str | None) -> str:
    part = _cropped(row[by] or "no label" * (by == "label")) if by else ""
    cases = f"{row['tried']} tried" + ", too few cases" * row["too_few"]
    if by == "command":
        return f"{part}\n({cases})"
    return f"{row['failure_class']}, {row['strategy']}\n" + f"{part} ({cases})".lstrip()


def _cropped(text: str) -> str:
    return crop(safe(" ".join(text.split())), 44)


def _draw_interruptions(axes: Axes, totals: Sequence[Period], by: str) -> None:
    places = [(each.start - totals[0].start).days // PERIODS[by] for each in totals]
    axes.bar(places, [each.episodes for each in totals], 0.8, color="0.8", label="episodes")
    asked = [each.interruptions for each in totals]
    axes.bar(places, asked, 0.4, color="#cc79a7", label="human interruptions")
    every = 1 + places[-1] // 8
    ticks = {place // every: (place, each.name) for place, each in zip(places, totals, strict=True)}
    axes.set_xticks([at for at, _ in ticks.values()], [name for _, name in ticks.values()])
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.margins(y=0.3)
    axes.set_title(f"Human interruptions by {by}")
    axes.legend(loc="upper right", ncols=2, frameon=False)


def comparison_figure(comparison: RateComparison) -> Figure:
    every = (*comparison.overall, *comparison.rows)
    shown = _most_tried(every, lambda row: math.inf if row in comparison.overall else _cases(row))
    figure = Figure(figsize=(11, 1.9 + 0.42 * len(shown)), layout="constrained")
    axes = figure.subplots()
    cut = f": the {len(shown)} most tried of {len(every)}" if len(shown) < len(every) else ""
    axes.set_title(safe(comparison.title) + cut)
    axes.axvline(0, color="0.3", linewidth=1)
    for at, row in enumerate(shown):
        if row.difference is not None and row.interval:
            colour = "#0072b2" if row.established else "0.55"
            axes.hlines(at, 100 * row.interval[0], 100 * row.interval[1], colors=colour)
            axes.plot(100 * row.difference, at, "o", color=colour, markersize=5)
    _name_rows(axes, [_named(row) for row in shown])
    axes.set(xlim=(-104, 104), xlabel="Difference in points, with its 95% interval")
    figure.supxlabel("\n".join(comparison.findings), fontsize=9)
    return figure


def _cases(row: RateDifference) -> int:
    return row.before.cases + row.after.cases


def _named(row: RateDifference) -> str:
    kind = [row.failure_class, row.strategy, row.part and _cropped(row.part)]
    name = ", ".join(filter(None, kind)) or MEASURES[row.measure]
    return f"{name}\n({row.before.cases} and {row.after.cases} cases; {row.verdict})"


def _most_tried(rows: Sequence[T], tries: Callable[[T], float]) -> list[T]:
    """In their own order."""
    places = sorted(range(len(rows)), key=lambda place: -tries(rows[place]))[:_MOST_ROWS]
    return [rows[place] for place in sorted(places)]
