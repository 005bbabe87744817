"""A self-contained HTML report: no scripts, nothing fetched, the same bytes for the same calls.

>>> report = Report("Warm-up")
>>> report.paragraph("Text stays <text>.")
>>> report.table(["Model", "Precision"], [["popular", Estimate(0.2, 0.19, 0.21)]])
>>> report.line_chart("By likes", [0, 1, 3], {"hybrid": [0.2, 0.3, 0.37]}, x_label="likes")
>>> "Text stays &lt;text&gt;." in report.html()
True
"""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from itertools import cycle
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from firstspin.evaluation.intervals import Estimate

# Each series' name, and one point per x. An Estimate is drawn with its interval; NaN is a gap.
Series = Mapping[str, Sequence[Estimate | float]]

# Legible on both backgrounds. Only the ink changes with the theme.
_COLORS = (
    *("#2f7ed8", "#e8801a", "#1fa179", "#c2569b", "#8b6fe0", "#d6453d"),
    *("#c9b21a", "#3cc3de", "#9a6a45", "#86c440", "#f29bb2"),
)
_GREY = "#8a8f98"  # for the chart, in every report
_NAMES_OF_THE_CHART = {"popular", "chart", "the chart"}
_MARKERS = "osD^v"
_INK = "#57606a"
_LETTERS_ACROSS = 85  # of labels that fit side by side under a chart, with room to spare
_LONGEST_LABEL = 32  # letters

_CHART_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.alpha": 0.2,
    "ytick.left": False,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{part}color": _INK for part in ("axes.edge", "axes.label", "grid.", "xtick.", "ytick.")},
}

_PAGE_STYLE = f"""
:root {{ color-scheme: light dark; --paper: #fff; --text: #1f2328; --ink: {_INK}; }}
@media (prefers-color-scheme: dark) {{
  :root {{ --paper: #14171c; --text: #e6e9ee; --ink: #9ea7b3; }}
}}
body {{ max-width: 52rem; margin: 3rem auto; padding: 0 1.25rem; overflow-wrap: break-word;
  font: 16px/1.55 system-ui, sans-serif; background: var(--paper); color: var(--text); }}
h1 {{ line-height: 1.2; letter-spacing: -.02em; }}
h2 {{ margin-top: 2.5rem; font-size: 1.25rem; }}
figure {{ margin: 2rem 0; overflow-x: auto; }}
figcaption {{ font-weight: 600; margin-bottom: .25rem; }}
table {{ width: 100%; border-collapse: collapse; font-size: .9rem;
  font-variant-numeric: tabular-nums; }}
th, td {{ padding: .4rem .6rem; text-align: right; border-bottom: 1px solid #8884; }}
th {{ color: var(--ink); font-weight: 500; }}
tr > :first-child {{ text-align: left; padding-left: 0; }}
.legend {{ display: flex; flex-wrap: wrap; gap: 0 1.25rem; font-size: .9rem; }}
.legend i {{ display: inline-block; width: .7em; height: .7em; margin-right: .4em;
  border-radius: 50%; }}
svg {{ width: 100%; height: auto; }}
svg text {{ fill: var(--ink) !important; font-family: inherit !important; }}
svg [style*="stroke: {_INK}"] {{ stroke: var(--ink) !important; }}
"""


class Report:
    """Parts appear in the order they are added. All text is escaped.

    A series has the same colour in every chart, by its name. Colours are given out to `series`
    first, so reports that are told the same names agree with each other.
    """

    def __init__(self, title: str, series: Iterable[str] = ()) -> None:
        self._title = title
        self._parts = [_tag("h1", title)]
        self._colors: dict[str, str] = {}
        for name in series:
            self._color(name)

    def heading(self, text: str) -> None:
        self._parts.append(_tag("h2", text))

    def paragraph(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def table(
        self, columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = ""
    ) -> None:
        """Cells are shown as `str` gives them, so format numbers first."""
        lines = ["".join(_tag("th", column) for column in columns)]
        lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
        self._figure(title, "<table>", *(f"<tr>{line}</tr>" for line in lines), "</table>")

    def line_chart(
        self,
        title: str,
        x: Sequence[float] | Sequence[str],
        series: Series,
        *,
        x_label: str = "",
        y_label: str = "",
        percent: bool = False,
        lowest: float | None = None,
    ) -> None:
        """One line per series, in a band for its intervals. Text for `x` is spaced evenly.

        The axis goes no further down than `lowest`, so that a few poor points flatten nothing.
        """
        with self._chart(title, series, x_label, y_label, percent) as axes:
            for (name, points), marker in zip(series.items(), cycle(_MARKERS)):
                color = self._color(name)
                value, low, high = _columns(points)
                is_level = len(x) > 1 and np.ptp(value) == 0  # such as a baseline
                size = 0 if is_level or len(x) > 40 else 3
                axes.fill_between(x, low, high, color=color, alpha=0.15, linewidth=0)
                axes.plot(
                    x, value, "--" if is_level else "-", color=color, marker=marker, markersize=size
                )
            if lowest is not None and axes.dataLim.ymin < lowest < axes.dataLim.ymax:
                axes.set_ylim(lowest, axes.dataLim.ymax + 0.05 * (axes.dataLim.ymax - lowest))

    def bar_chart(
        self,
        title: str,
        categories: Sequence[str],
        series: Series,
        *,
        x_label: str = "",
        y_label: str = "",
        percent: bool = False,
    ) -> None:
        """For each category, one bar per series, with a whisker for its interval."""
        with self._chart(title, series, x_label, y_label, percent) as axes:
            width = 0.8 / max(len(series), 1)
            for place, (name, points) in enumerate(series.items()):
                value, low, high = _columns(points)
                middles = np.arange(len(categories)) - 0.4 + (place + 0.5) * width
                axes.bar(middles, value, width * 0.9, color=self._color(name))
                axes.vlines(middles, low, high, color=_INK, linewidth=1.2)
            _label_categories(axes, categories)

    def html(self) -> str:
        head = [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            _tag("title", self._title),
            f"<style>{_PAGE_STYLE}</style>",
        ]
        return "\n".join([*head, "<main>", *self._parts, "</main>\n</html>\n"])

    def write(self, path: Path) -> None:
        path.write_bytes(self.html().encode(errors="replace"))

    def _color(self, name: str) -> str:
        if name.casefold() in _NAMES_OF_THE_CHART:
            return _GREY
        return self._colors.setdefault(name, _COLORS[len(self._colors) % len(_COLORS)])

    def _figure(self, title: str, *markup: str) -> None:
        caption = _tag("figcaption", title) if title else ""
        self._parts += [f"<figure>{caption}", *markup, "</figure>"]

    @contextmanager
    def _chart(
        self, title: str, series: Series, x_label: str, y_label: str, percent: bool
    ) -> Iterator[Axes]:
        svg = io.StringIO()
        style = _CHART_STYLE | {"svg.hashsalt": str(len(self._parts))}
        with matplotlib.style.context(style, after_reset=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser draws text, in its own fonts
            figure = Figure(figsize=(7.5, 3.3), layout="constrained")
            axes = figure.subplots()
            yield axes
            axes.set(xlabel=x_label, ylabel=y_label)
            if percent:
                axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
            no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure.savefig(svg, format="svg", transparent=True, metadata=no_metadata)
        legend = "".join(
            f'<span><i style="background: {self._color(name)}"></i>{escape(name)}</span>'
            for name in series
        )
        drawing = svg.getvalue().partition("<svg")[2]
        opening = f'<svg role="img" aria-label="{escape(title)}"'
        self._figure(title, f'<div class="legend">{legend}</div>', opening + drawing)


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _label_categories(axes: Axes, categories: Sequence[str]) -> None:
    """Labels are slanted where they would run into each other."""
    labels = [
        name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
        for name in categories
    ]
    if len(labels) * max(map(len, labels), default=0) <= _LETTERS_ACROSS:
        axes.set_xticks(range(len(labels)), labels)
    else:
        slant = 40 if len(labels) <= 20 else 90
        axes.set_xticks(
            range(len(labels)), labels, rotation=slant, ha="right", rotation_mode="anchor"
        )


def _columns(points: Sequence[Estimate | float]) -> NDArray[np.float64]:
    """(3, points) the values, lows and highs."""
    rows = [(p.value, p.low, p.high) if isinstance(p, Estimate) else (p, p, p) for p in points]
    return np.array(rows, np.float64).reshape(-1, 3).T
