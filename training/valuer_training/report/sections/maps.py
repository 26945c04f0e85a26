"""The target, and the model's errors, on the map."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import FuncFormatter

from valuer.base.arrays import Floats
from valuer.pages.blocks import Block, Text
from valuer_training.data.dataset import Dataset, median
from valuer_training.report.canvas import Canvas, label, short, with_unit
from valuer_training.report.context import MIN_GROUP_SIZE, ReportContext


def averaged_target(context: ReportContext) -> tuple[str, Floats]:
    """The target as a number to average: its amount, or 1 for the positive or the first class."""
    target, data = context.target, context.data
    if context.target.has_amounts:
        return with_unit(target), data.target
    index = target.positive_index
    return f"share of {label(target.labels[index])}", (data.classes == index) * 1.0


def maps(context: ReportContext) -> Iterator[Block]:
    """A map of the target and one of the errors, if there are coordinates."""
    data, holdout, target = context.data, context.holdout, context.target
    if not data.schema.coordinates:
        yield Text("The table has no coordinates, so there are no maps.")
        return
    name, values = averaged_target(context)
    canvas = _map(context, data, values, name, "viridis", np.quantile(values, [0.02, 0.98]))
    caption = "The mean in each cell. Patches of one colour show how much the place matters."
    yield canvas.picture(f"{target.name} on the map", caption)
    if target.is_class:
        index = target.positive_index
        errors = context.predicted[:, index] - (holdout.tested.classes == index)
        name = "probability − outcome"
    else:
        errors = context.predicted - holdout.tested.y_true
        name = "estimate − truth" + (f" ({label(target.unit)})" if target.unit else "")
    reach = np.quantile(np.abs(errors), 0.95) or 1.0
    canvas = _map(context, holdout.tested, errors, name, "coolwarm", np.array([-reach, reach]))
    caption = "Test rows: red is too high, blue too low. A patch of one colour is a misjudged area."
    yield canvas.picture("Errors on the map", caption)


def _map(
    context: ReportContext, data: Dataset, values: Floats, name: str, colours: str, ends: Floats
) -> Canvas:
    north, east = data.raw_features.T[list(data.schema.coordinates or ())]
    located = np.isfinite(north + east)
    unit = data.schema.xy_unit
    titles = (
        (f"x ({unit})", f"y ({unit})") if unit else ("longitude (degrees)", "latitude (degrees)")
    )
    canvas = Canvas(*titles, height=3.9)
    if not located.any():
        return canvas
    fewest = MIN_GROUP_SIZE if context.spec.private else 1
    cells = canvas.axes.hexbin(
        east[located],
        north[located],
        values[located],
        gridsize=int(np.clip(math.sqrt(located.sum() / fewest), 8, 50)),
        mincnt=fewest,
        cmap=colours,
        vmin=ends[0],
        vmax=ends[1],
        linewidths=0.1,
        rasterized=True,
    )
    canvas.axes.set_aspect(
        1 / max(math.cos(math.radians(0 if unit else median(north))), 0.1), "datalim"
    )
    canvas.axes.locator_params(nbins=4)
    canvas.figure.colorbar(cells, label=name, format=FuncFormatter(short))
    return canvas
