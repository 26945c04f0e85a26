"""Draws a summary's two pictures as SVG. The service makes them too, so they use no matplotlib."""

import math
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from valuer.base.arrays import Floats

WIDTH, MAP_HEIGHT, BARS_HEIGHT, LEGEND_HEIGHT = 900, 480, 220, 190
DRAWN_CELLS, FEWEST_CELLS = 48, 10  # Across the longer side of a map.
MAX_LABEL_LENGTH = 18
# From ColorBrewer, and safe for readers with colour blindness.
DIVERGING = ("#b35806", "#f1a340", "#fee0b6", "#e4e4e4", "#d1e5f0", "#67a9cf", "#2166ac")
RISING = ("#ffffcc", "#c7e9b4", "#7fcdbb", "#41b6c4", "#2c7fb8", "#253494")


def bars(names: Sequence[str], shares: Sequence[float], negative: int) -> bytes:
    """A column for each share, with its name beneath. The first `negative` have another colour."""
    svg, step, floor = _svg(BARS_HEIGHT), WIDTH / len(names), BARS_HEIGHT - 24
    for slot, (name, share) in enumerate(zip(names, shares, strict=True)):
        height, middle = (floor - 24) * share / max(shares), step * (slot + 0.5)
        colour = DIVERGING[0 if slot < negative else -1]
        _box(svg, middle - 0.4 * step, floor - height, 0.8 * step, height, colour)
        _text(svg, middle, floor - height - 6, f"{share:.1%}")
        _text(svg, middle, floor + 16, name, size=11)
    return bytes(tostring(svg))


def cell_map(
    sums: Floats,
    aspect: float,
    labels: Sequence[tuple[float, float, str]],
    worded: Callable[[float], str],
    *,
    centre: float | None,
) -> bytes:
    """A map of one sum over another.

    `sums` holds the two grids, whose rows run north and whose cells are `aspect` times as wide as
    high. Each label has its place north and east, in cells. Colours diverge from any `centre`.
    """
    filled = np.argwhere(sums[1] > 0)
    corner, extent = filled.min(axis=0), np.ptp(filled, axis=0) + 1.0
    sides = np.array([1, aspect])
    across = min(max(math.sqrt(len(filled)), FEWEST_CELLS), DRAWN_CELLS)
    merged = np.ceil((extent * sides).max() / across / sides)  # So many cells are drawn as one.
    cells, slots = np.unique((filled - corner) // merged, axis=0, return_inverse=True)
    values = np.divide(*(np.bincount(slots, grid[tuple(filled.T)]) for grid in sums))
    edges, colours = _classes(values, centre)
    extent = np.ceil(extent / merged) * merged
    scale = sides * min((MAP_HEIGHT - 20, WIDTH - 260) / (extent * sides))
    height, (high, wide) = extent[0] * scale[0] + 20, merged * scale
    svg = _svg(max(height, LEGEND_HEIGHT))
    left, bottom = 200 + (WIDTH - 240 - extent[1] * scale[1]) / 2, height - 10
    for (north, east), slot in zip(cells, np.searchsorted(edges, values), strict=True):
        _box(
            svg,
            left + east * wide,
            bottom - (north + 1) * high,
            wide - 0.5,
            high - 0.5,
            colours[slot],
        )
    drawn = list[tuple[float, float, int]]()
    for north, east, name in labels:
        x, y = left + (east - corner[1]) * scale[1], bottom - (north - corner[0]) * scale[0]
        name = name if len(name) <= MAX_LABEL_LENGTH else f"{name[: MAX_LABEL_LENGTH - 1]}…"
        if all(abs(y - b) > 14 or abs(x - a) > 4 * (len(name) + n) for a, b, n in drawn):
            drawn.append((x, y, len(name)))
            outline = {"stroke": "white", "stroke-width": "3", "paint-order": "stroke"}
            _text(svg, x, y + 4, name).attrib |= outline | {"font-weight": "bold"}
    ends = list(map(worded, edges.tolist()))
    inner = map("{} to {}".format, ends, ends[1:])
    for slot, name in enumerate([f"up to {ends[0]}", *inner, f"over {ends[-1]}"]):
        _box(svg, 0, y := 10 + 24 * (len(ends) - slot), 18, 18, colours[slot])
        _text(svg, 26, y + 14, name).set("text-anchor", "start")
    return bytes(tostring(svg))


def _classes(values: Floats, centre: float | None) -> tuple[Floats, Sequence[str]]:
    """The edges between a map's colours, and the colours."""
    if centre is None:
        return np.unique(np.quantile(values, np.arange(1, len(RISING)) / len(RISING))), RISING
    step = max(round(float(np.quantile(np.abs(values - centre), 0.9)) / 5, 2), 0.01)
    return np.maximum(centre + step * np.array([-5, -3, -1, 1, 3, 5]), 0), DIVERGING


def _svg(height: float) -> Element:
    settings = {"viewBox": f"0 0 {WIDTH} {height:.0f}", "font-family": "system-ui, sans-serif"}
    return Element("svg", settings, xmlns="http://www.w3.org/2000/svg")


def _box(svg: Element, x: float, y: float, width: float, height: float, colour: str) -> None:
    sizes = {"x": x, "y": y, "width": width, "height": height}
    SubElement(svg, "rect", {name: f"{size:.1f}" for name, size in sizes.items()}, fill=colour)


def _text(svg: Element, x: float, y: float, text: str, size: int = 13) -> Element:
    settings = {"x": f"{x:.1f}", "y": f"{y:.1f}", "font-size": str(size), "text-anchor": "middle"}
    element = SubElement(svg, "text", settings)
    element.text = "".join(c if c.isprintable() else " " for c in text)
    return element
