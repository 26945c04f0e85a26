"""The target, and the model's errors, on the map."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import FuncFormatter

from valuer.arrays import Floats
from valuer_training.dataset import Dataset, median
from valuer_training.report.blocks import Block, Text
from valuer_training.report.canvas import Canvas, label, short
from valuer_training.report.evidence import CROWD, Evidence


def maps(evidence: Evidence) -> Iterator[Block]:
    data, trial, target = evidence.data, evidence.trial, evidence.target
    if not data.schema.place:
        yield Text("The table has no coordinates, so there are no maps.")
        return
    values, name = data.amounts, label(target.name)
    if not evidence.has_amounts:
        index = target.positive_index
        values, name = (data.classes == index) * 1.0, f"share of {label(target.labels[index])}"
    canvas = _map(evidence, data, values, name, "viridis", np.quantile(values, [0.02, 0.98]))
    caption = "The mean in each cell. Patches of one colour show how much the place matters."
    yield canvas.picture(f"{target.name} on the map", caption)
    if target.labels:
        index = target.positive_index
        errors = trial.numbers[:, index] - (trial.tested.classes == index)
        name = "probability − outcome"
    else:
        errors, name = trial.numbers[:, 0] - trial.tested.truth, "estimate − truth"
    reach = np.quantile(np.abs(errors), 0.95) or 1.0
    canvas = _map(evidence, trial.tested, errors, name, "coolwarm", np.array([-reach, reach]))
    caption = "Test rows: red is too high, blue too low. A patch of one colour is a misjudged area."
    yield canvas.picture("Errors on the map", caption)


def _map(
    evidence: Evidence, data: Dataset, values: Floats, name: str, colours: str, ends: Floats
) -> Canvas:
    north, east = data.quantities.T[list(data.schema.place or ())]
    located = np.isfinite(north + east)
    canvas = Canvas("longitude", "latitude", height=3.9)
    if not located.any():
        return canvas
    fewest = CROWD if evidence.spec.private else 1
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
    canvas.axes.set_aspect(1 / max(math.cos(math.radians(median(north))), 0.1), "datalim")
    canvas.axes.locator_params(nbins=4)
    canvas.figure.colorbar(cells, label=name, format=FuncFormatter(short))
    return canvas
