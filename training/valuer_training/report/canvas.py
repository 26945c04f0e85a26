"""Draws pictures in one style. Their text stays text, set by the reader's browser."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from valuer.base.arrays import Bools, Floats
from valuer.pages.blocks import FigureBlock
from valuer.schemas.fields import Field, Target
from valuer_training.report.context import MIN_GROUP_SIZE

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#666666"
MAX_DOTS = 3_000
MAX_LABEL_LENGTH = 32


_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "valuer",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "legend.frameon": False,
}


def style() -> AbstractContextManager[None]:
    """A context in which figures are drawn in the report's style."""
    return matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE)


def label(text: str) -> str:
    """Users' text, short and with nothing that SVG cannot hold or a legend would hide."""
    plain = "".join(c if c.isprintable() else " " for c in text)
    plain = plain if len(plain) <= MAX_LABEL_LENGTH else f"{plain[: MAX_LABEL_LENGTH - 1]}…"
    return f" {plain}" if plain.startswith("_") else plain


def with_unit(described: Field | Target, opening: str = "") -> str:
    """An axis label, such as `estimated Sale price (dollars)`."""
    name = f"{opening} {label(described.title)}".lstrip() if opening else label(described.title)
    return f"{name} ({label(described.unit)})" if described.unit else name


def short(number: float, _: object = None) -> str:
    """A tick's label, such as 250k."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(number) < 1e12:
            return f"{number / size:.6g}{suffix}"
    return f"{number:.6g}"


def as_dates(axis: Axis) -> None:
    """Label an axis of ordinal days with dates."""
    axis.set_major_locator(MaxNLocator(3, integer=True))
    last = date.max.toordinal()
    axis.set_major_formatter(lambda day, _: str(date.fromordinal(int(min(max(day, 1), last)))))


class Canvas:
    """One picture. In a private report, dots give way to cells of several rows each."""

    def __init__(
        self, x: str, y: str, *, private: bool = False, wide: bool = False, height: float = 3.3
    ) -> None:
        self._private, self._wide, self._sampled = private, wide, ""
        self.figure = Figure(figsize=(9.6 if wide else 4.7, height))
        self.axes: Axes = self.figure.add_subplot(xlabel=x, ylabel=y)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
            axis.set_major_formatter(FuncFormatter(short))

    def dots(self, x: Floats, y: Floats, colour: str = BLUE, name: str | None = None) -> None:
        """Draw a dot for each row or, in a private report, shaded cells of several."""
        both = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        if self._private:
            shades = LinearSegmentedColormap.from_list("", [f"{colour}40", colour])
            if len(both):
                cells: dict[str, Any] = {"gridsize": 24, "mincnt": MIN_GROUP_SIZE, "linewidths": 0}
                self.axes.hexbin(x[both], y[both], cmap=shades, rasterized=True, **cells)
            self.axes.plot([], [], "h", color=colour, label=name)
            return
        shown, many = both[:: len(both) // MAX_DOTS + 1], len(both) > 300
        if len(shown) < len(both):
            shown = np.union1d(shown, both[_outliers(x[both], y[both])])
            self._sampled = f" Drawn are the outliers and a sample of the {len(both):,} rows."
        size, alpha = (2.5, 0.35) if many else (5, 0.8)
        marks: dict[str, Any] = {"color": colour, "ms": size, "mew": 0, "alpha": alpha}
        self.axes.plot(x[shown], y[shown], "o", label=name, rasterized=many, **marks)

    def trend(self, x: Floats, y: Floats) -> None:
        """The mean of y in up to twenty bands of x."""
        both = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        if (count := min(len(both) // (2 * MIN_GROUP_SIZE), 20)) > 1:
            edges = np.quantile(x[both], np.arange(1, count) / count)
            band = np.searchsorted(edges, x[both])
            bands = [
                rows for b in np.unique(band) if len(rows := both[band == b]) >= MIN_GROUP_SIZE
            ]
            means = [[values[rows].mean() for rows in bands] for values in (x, y)]
            self.axes.plot(*means, color=RED, label="mean")

    def bars(self, names: Sequence[str], lengths: Sequence[float], texts: Sequence[str]) -> None:
        """Lying, from the top down."""
        drawn = self.axes.barh(range(len(names)), lengths, color=BLUE, height=0.65)
        self.axes.set_yticks(range(len(names)), [label(name) for name in names])
        self.axes.bar_label(drawn, texts, padding=4, bbox={"fc": "white", "lw": 0, "pad": 1})
        self.axes.margins(x=0.2)
        self.axes.invert_yaxis()

    def log_scale(self, which: str) -> None:
        """Make an axis logarithmic, with plain labels."""
        self.axes.set(**{f"{which}scale": "log"})
        axis = self.axes.xaxis if which == "x" else self.axes.yaxis
        axis.set_major_formatter(FuncFormatter(short))
        axis.set_minor_formatter(NullFormatter())

    def picture(self, title: str, caption: str, *, legend: bool = False) -> FigureBlock:
        """The legend stands above the axes, where it covers nothing."""
        if legend and (names := self.axes.get_legend_handles_labels()[1]):
            columns = 3 if sum(map(len, names)) < 30 else 2
            drawn = self.axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
            for handle in drawn.get_lines():
                handle.set(alpha=1, markersize=max(handle.get_markersize(), 5))
        svg, metadata = io.BytesIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
        TightLayoutEngine().execute(self.figure)  # As the figure's own engine, it would draw twice.
        self.figure.savefig(svg, format="svg", dpi=120, metadata=metadata)
        return FigureBlock(title, svg.getvalue(), caption + self._sampled, self._wide)


def _outliers(x: Floats, y: Floats) -> Bools:
    """The points in the thinly filled cells of a grid over the plot."""
    across, up = (((v - v.min()) / (np.ptp(v) or 1) * 60).astype(np.int64) for v in (x, y))
    return np.asarray(np.bincount(cell := 61 * across + up)[cell] <= 2 * len(x) / MAX_DOTS + 2)
