"""Draws pictures in one style. Their text stays text, set by the reader's browser."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from valuer.arrays import Floats
from valuer_training.report.blocks import Picture
from valuer_training.report.evidence import CROWD

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#666666"
MOST_DOTS = 3_000
LONGEST_LABEL = 32

Corner = Literal[
    "best", "upper left", "upper right", "center left", "lower left", "lower center", "lower right"
]

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "valuer",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
}


def style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE)


def label(text: str) -> str:
    """Users' text, short and with nothing that SVG cannot hold or a legend would hide."""
    plain = "".join(c if c.isprintable() else " " for c in text)
    plain = plain if len(plain) <= LONGEST_LABEL else f"{plain[: LONGEST_LABEL - 1]}…"
    return f" {plain}" if plain.startswith("_") else plain


def short(number: float, _: object = None) -> str:
    """A tick's label, such as 250k."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(number) < 1e12:
            return f"{number / size:.6g}{suffix}"
    return f"{number:.6g}"


def as_dates(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(3, integer=True))
    last = date.max.toordinal()
    axis.set_major_formatter(lambda day, _: str(date.fromordinal(int(min(max(day, 1), last)))))


class Canvas:
    """One picture. In a private report, dots give way to cells that each hold a crowd."""

    def __init__(
        self, x: str, y: str, *, private: bool = False, wide: bool = False, height: float = 3.3
    ) -> None:
        self._private, self._wide = private, wide
        self.figure = Figure(figsize=(9.6 if wide else 4.7, height), layout="tight")
        self.axes: Axes = self.figure.add_subplot(xlabel=x, ylabel=y)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
            axis.set_major_formatter(FuncFormatter(short))

    def dots(self, x: Floats, y: Floats, colour: str = BLUE, name: str | None = None) -> None:
        both = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        if self._private:
            shades = LinearSegmentedColormap.from_list("", [f"{colour}40", colour])
            if len(both):
                self.axes.hexbin(
                    x[both],
                    y[both],
                    gridsize=24,
                    mincnt=CROWD,
                    cmap=shades,
                    linewidths=0,
                    rasterized=True,
                )
            self.axes.plot([], [], "h", color=colour, label=name)
            return
        shown, many = both[:: len(both) // MOST_DOTS + 1], len(both) > 300
        size, alpha = (2.5, 0.35) if many else (5, 0.8)
        self.axes.plot(
            x[shown],
            y[shown],
            "o",
            color=colour,
            ms=size,
            mew=0,
            alpha=alpha,
            label=name,
            rasterized=many,
        )

    def trend(self, x: Floats, y: Floats, name: str = "mean") -> None:
        """The mean of y in up to twenty bands of x."""
        both = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        if (count := min(len(both) // (2 * CROWD), 20)) > 1:
            edges = np.quantile(x[both], np.arange(1, count) / count)
            band = np.searchsorted(edges, x[both])
            bands = [rows for b in np.unique(band) if len(rows := both[band == b]) >= CROWD]
            means = [[values[rows].mean() for rows in bands] for values in (x, y)]
            self.axes.plot(*means, color=RED, label=name)

    def bars(self, names: Sequence[str], lengths: Sequence[float], texts: Sequence[str]) -> None:
        """Lying, from the top down."""
        drawn = self.axes.barh(range(len(names)), lengths, color=BLUE, height=0.65)
        self.axes.set_yticks(range(len(names)), [label(name) for name in names])
        self.axes.bar_label(drawn, texts, padding=4, bbox={"fc": "white", "lw": 0, "pad": 1})
        self.axes.margins(x=0.2)
        self.axes.invert_yaxis()

    def log_scale(self, which: str) -> None:
        self.axes.set(**{f"{which}scale": "log"})
        axis = self.axes.xaxis if which == "x" else self.axes.yaxis
        axis.set_major_formatter(FuncFormatter(short))
        axis.set_minor_formatter(NullFormatter())

    def picture(self, title: str, caption: str, legend: Corner | None = None) -> Picture:
        if legend and self.axes.get_legend_handles_labels()[0]:
            for handle in self.axes.legend(loc=legend).get_lines():
                handle.set(alpha=1, markersize=max(handle.get_markersize(), 5))
        svg = io.BytesIO()
        self.figure.savefig(
            svg,
            format="svg",
            dpi=120,
            metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        )
        return Picture(title, svg.getvalue(), caption, self._wide)
