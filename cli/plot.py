"""The picture that `strategies --plot` draws."""

import warnings
from collections.abc import Sequence
from datetime import date
from io import BytesIO
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator, PercentFormatter

from toedac.cli.output import crop, notice, safe
from toedac.experience.strategies import Row, Week, weeks
from toedac.files import save

_MOST_ROWS = 40
_CHINESE_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei")
_SERIES = (
    ("recovered", "rate", "interval", "o", "#0072b2"),
    ("target met", "target_rate", "target_interval", "s", "#009e73"),
    ("recovered, weighted", "weighted_rate", "weighted_interval", "D", "#d55e00"),
)


def save_plot(rows: Sequence[Row], by: str | None, path: Path) -> None:
    fonts = ["DejaVu Sans", *sorted({*_CHINESE_FONTS} & {*get_font_names()}), "sans-serif"]
    # A fix with two dollar signs in it is no formula.
    style = rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.family": fonts})
    with style, warnings.catch_warnings(record=True) as complaints:
        _figure(rows, by).savefig(picture := BytesIO(), format=path.suffix[1:].lower(), dpi=120)
    save(path, picture.getvalue(), "the plot")
    if path.suffix.lower() == ".png" and any("Glyph" in str(c.message) for c in complaints):
        notice("no font here has all the labels' characters; an .svg keeps them as text")


def _figure(rows: Sequence[Row], by: str | None) -> Figure:
    most_tried = sorted(range(len(rows)), key=lambda place: -rows[place]["tried"])[:_MOST_ROWS]
    shown = [rows[place] for place in sorted(most_tried)]
    heights = [1.4 + 0.42 * len(shown), *([2.4] if by == "week" and rows else [])]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    cut = f": the {len(shown)} most tried of {len(rows)}" if len(shown) < len(rows) else ""
    panels[0].set_title(f"Rates with 95% intervals{cut}" if rows else "No finished handlings")
    _draw_rates(panels[0], shown, by)
    if rows:
        figure.legend(loc="outside upper right", ncols=len(_SERIES), frameon=False)
    if len(panels) > 1:
        _draw_interruptions(panels[1], weeks(rows))
    return figure


def _draw_rates(axes: Axes, rows: Sequence[Row], by: str | None) -> None:
    for order, (label, rate, interval, marker, colour) in enumerate(_SERIES):
        known = {at + (order - 1) / 4: row for at, row in enumerate(rows) if row[interval]}
        if known:
            lows, highs = zip(*(row[interval] for row in known.values()), strict=True)
            axes.hlines(list(known), lows, highs, colors=colour)
            rates = [row[rate] for row in known.values()]
            axes.plot(rates, list(known), marker, color=colour, markersize=5, label=label)
    for at in range(0, len(rows), 2):
        axes.axhspan(at - 0.5, at + 0.5, color="0.95", zorder=0)
    axes.set_yticks(range(len(rows)), [_label(row, by) for row in rows], fontsize=9)
    axes.set(xlim=(-0.02, 1.02), ylim=(max(len(rows), 1) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _label(row: Row, by: str | None) -> str:
    part = crop(safe(" ".join(row[by].split())), 44) if by else ""
    cases = f"{row['tried']} tried" + ", too few cases" * row["too_few"]
    return f"{row['failure_class']}, {row['strategy']}\n" + f"{part} ({cases})".lstrip()


def _draw_interruptions(axes: Axes, totals: Sequence[Week]) -> None:
    mondays = [date.fromisoformat(f"{week.name}-1") for week in totals]
    places = [(monday - mondays[0]).days // 7 for monday in mondays]
    axes.bar(places, [week.episodes for week in totals], 0.8, color="0.8", label="episodes")
    asked = [week.interruptions for week in totals]
    axes.bar(places, asked, 0.4, color="#cc79a7", label="human interruptions")
    every = 1 + places[-1] // 8
    ticks = {place // every: (place, week.name) for place, week in zip(places, totals, strict=True)}
    axes.set_xticks([at for at, _ in ticks.values()], [name for _, name in ticks.values()])
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.margins(y=0.3)
    axes.set_title("Human interruptions by week")
    axes.legend(loc="upper right", ncols=2, frameon=False)
