"""Draw a report's figures, one column of a paper wide."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from curation.core.languages import UNSPACED_LETTER
from curation.core.report.fonts import fonts_for
from curation.core.report.items import BarChart, Histogram, RankChart, Strips
from curation.core.scoring.text import clean_caption

Chart = Histogram | BarChart | RankChart | Strips

# In inches: a column of CVPR's and ICCV's layout. ACL's is 7% narrower.
COLUMN_WIDTH = 3.25
_HEIGHT = 1.9
_DOTS_PER_INCH = 300
_FONT_SIZE = 8
_MAX_GROUPED_BINS = 16
_MAX_CAPTION_LINES = 4
# Okabe and Ito's colours. Lines and hatches tell the splits apart in grey as well.
_BLUE, _ORANGE, _GREEN = "#0072B2", "#E69F00", "#009E73"
_SPLIT_STYLES = {
    "train": (_BLUE, "-", ""),
    "val": (_ORANGE, "--", ""),
    "test": (_GREEN, ":", "////"),
}
_STYLE: dict[Any, Any] = {
    "font.size": _FONT_SIZE,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#dddddd",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.6,
    # TrueType. Publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
    # A caption's dollar signs are no formula.
    "text.parse_math": False,
}
_BREAKABLE = re.compile(
    rf"{UNSPACED_LETTER.pattern}|[^ ]{{1,24}}?(?= |$|{UNSPACED_LETTER.pattern})|."
)


def can_draw(chart: Chart) -> bool:
    """Whether the installed fonts have all of its characters."""
    return fonts_for(_users_text(chart)) is not None


def save_chart(chart: Chart, pdf: Path, png: Path) -> None:
    with _style(chart):
        canvas = _draw(chart)
        # Without a date, the same release gives the same bytes.
        canvas.savefig(pdf, dpi=_DOTS_PER_INCH, metadata={"CreationDate": None})
        canvas.savefig(png, dpi=_DOTS_PER_INCH)


def _users_text(chart: Chart) -> str:
    if isinstance(chart, Strips):
        return clean_caption(chart.caption)
    if isinstance(chart, BarChart):
        return " ".join(bar.label for bars in chart.panels.values() for bar in bars)
    return ""


@contextmanager
def _style(chart: Chart) -> Iterator[None]:
    """Ours over matplotlib's defaults, whatever the user's own settings are."""
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE | {"font.family": fonts_for(_users_text(chart))})
        yield


def _draw(chart: Chart) -> Canvas:
    match chart:
        case Histogram():
            return _histogram(chart)
        case BarChart():
            return _bar_chart(chart)
        case RankChart():
            return _rank_chart(chart)
        case Strips():
            return _strips(chart)


def _canvas(height: float) -> Canvas:
    return Canvas((COLUMN_WIDTH, height), layout="constrained")


def _label(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")


def _histogram(chart: Histogram) -> Canvas:
    canvas = _canvas(_HEIGHT + 0.1)
    axes = canvas.subplots()
    edges = np.array(chart.edges, float) - (0.5 if chart.discrete else 0)
    step, count = edges[1] - edges[0], len(chart.series)
    for place, (split, counts) in enumerate(chart.series.items()):
        colour, line, hatch = _SPLIT_STYLES[split]
        shares = 100 * np.array(counts) / sum(counts)
        label = f"{split} ({sum(counts):,})"
        # In a bin of several values, a bar's place among its neighbours would be read as a value.
        if count == 1 or (chart.discrete and step == 1 and len(counts) <= _MAX_GROUPED_BINS):
            width = 0.84 * step / count
            left = edges[:-1] + 0.08 * step + place * width
            look: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "white", "lw": 0}
            axes.bar(left, shares, width, align="edge", label=label, **look)
        else:
            if not place:
                axes.stairs(shares, edges, fill=True, color=colour, alpha=0.18, lw=0)
            axes.stairs(shares, edges, color=colour, linestyle=line, lw=1.1, label=label)
    axes.set_xlim(edges[0], edges[-1])
    if chart.discrete:
        axes.xaxis.set_major_locator(
            MaxNLocator(12, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        )
    _label(axes, chart.x_label, chart.y_label)
    spacing: dict[str, Any] = {"handlelength": 1.4, "handletextpad": 0.4, "columnspacing": 0.9}
    canvas.legend(loc="outside upper center", ncols=count, borderpad=0, **spacing)
    return canvas


def _bar_chart(chart: BarChart) -> Canvas:
    rows = max(map(len, chart.panels.values()))
    canvas = _canvas(0.5 + (0.14 if rows > 8 else 0.2) * rows)
    all_axes = canvas.subplots(ncols=len(chart.panels), squeeze=False)[0]
    for axes, (label, bars) in zip(all_axes, chart.panels.items(), strict=True):
        drawn = axes.barh(
            range(len(bars)),
            [bar.value for bar in bars],
            0.72,
            color=[_ORANGE if bar.is_loss else _BLUE for bar in bars],
            hatch=["////" if bar.is_loss else "" for bar in bars],
            edgecolor="white",
            lw=0,
        )
        axes.bar_label(drawn, [f"{bar.value:,}" for bar in bars], padding=2, fontsize=7)
        axes.set_yticks(range(len(bars)), [clean_caption(bar.label) for bar in bars])
        axes.tick_params(axis="y", length=0)
        # Each bar has its number, so there is no scale.
        axes.set(xticks=[], ylim=(rows - 0.5, -0.6))
        axes.set_xlabel(label, loc="right" if len(chart.panels) > 1 else "center", fontsize=7.5)
        axes.set_xlim(0, 1.35 * max(bar.value for bar in bars))
        axes.spines["bottom"].set_visible(False)
    return canvas


def _rank_chart(chart: RankChart) -> Canvas:
    canvas = _canvas(_HEIGHT)
    axes = canvas.subplots()
    count = len(chart.values)
    axes.bar(range(1, count + 1), chart.values, 0.8 if count <= 60 else 1, color=_BLUE, lw=0)
    axes.set_xlim(0.4, count + 0.6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    _label(axes, chart.x_label, chart.y_label)
    return canvas


def _strips(chart: Strips) -> Canvas:
    """Lengths are in inches, from the top."""
    gap, line_height = 0.02, 1.3 * _FONT_SIZE / 72
    left = 0.16 if any(role for role, _ in chart.rows) else 0
    first = chart.rows[0][1]
    width = (COLUMN_WIDTH - left + gap) / max(len(first), 3) - gap
    height = width * first[0].height / first[0].width
    left += (COLUMN_WIDTH - left + gap - len(first) * (width + gap)) / 2
    lines = _wrapped(clean_caption(chart.caption), COLUMN_WIDTH - 0.1)
    tops, bottom = [], len(lines) * line_height + 0.06
    for place, (role, _) in enumerate(chart.rows):
        tops.append(bottom + (0.08 if place and role != chart.rows[place - 1][0] else 0))
        bottom = tops[-1] + height + gap
    canvas = Canvas((COLUMN_WIDTH, bottom))
    for place, line in enumerate(lines):
        canvas.text(0.5, 1 - (place + 0.85) * line_height / bottom, line, ha="center")
    for top, (role, frames) in zip(tops, chart.rows, strict=True):
        y = 1 - (top + height) / bottom
        if role:
            middle = y + height / bottom / 2
            x = (left - 0.08) / COLUMN_WIDTH
            canvas.text(x, middle, role, rotation=90, ha="center", va="center", size=7)
        for column, frame in enumerate(frames):
            x = (left + column * (width + gap)) / COLUMN_WIDTH
            axes = canvas.add_axes((x, y, width / COLUMN_WIDTH, height / bottom))
            axes.imshow(frame, aspect="auto")
            axes.set_axis_off()
    return canvas


def _wrapped(text: str, inches: float) -> Sequence[str]:
    measure, font = TextToPath(), FontProperties(size=_FONT_SIZE)
    lines = [""]
    for match in _BREAKABLE.finditer(text):
        longer = lines[-1] + match[0]
        points = measure.get_text_width_height_descent(f"{longer.strip()}...", font, False)[0]
        if points <= 72 * inches or match[0] == " ":
            lines[-1] = longer
        elif len(lines) < _MAX_CAPTION_LINES:
            lines.append(match[0])
        else:
            lines[-1] = f"{lines[-1].rstrip()}..."
            break
    return [line.strip() for line in lines]
