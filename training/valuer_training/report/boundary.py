"""A classifier's decision boundary over two fields."""

from dataclasses import replace

import numpy as np

from valuer.arrays import Floats
from valuer.quantities import ratio_positions, with_ratios
from valuer_training.dataset import known, median
from valuer_training.report.blocks import Block, Text
from valuer_training.report.canvas import COLOURS, Canvas, label
from valuer_training.report.evidence import Evidence

STEPS = 70


def boundary(evidence: Evidence) -> Block:
    data, fields = evidence.sample, evidence.data.schema.fields
    numbers = [
        p
        for p in evidence.strongest
        if fields[p].kind == "number" and np.ptp(known(data.quantities[:, p]))
    ]
    if len(numbers) < 2:
        return Text(
            "A decision boundary is drawn over two number fields, and this model has fewer."
        )
    place = data.schema.place if evidence.spec.comparables else None
    pair = [place[1], place[0]] if place else numbers[:2]
    across, up = (_span(known(data.quantities[:, position])) for position in pair)
    logs = _log_chances(evidence, pair, across, up)
    canvas = Canvas(*(label(fields[p].name) for p in pair), private=evidence.spec.private)
    commonest = np.argsort(-np.bincount(data.classes), kind="stable")[: len(COLOURS)]
    for index, colour in zip(sorted(commonest), COLOURS, strict=False):
        lead = logs[..., index] - np.delete(logs, index, axis=-1).max(axis=-1)
        if lead.max() > 0:
            canvas.axes.contourf(across, up, lead, [0, lead.max() + 1], colors=[colour], alpha=0.13)
        rows = data.quantities[data.classes == index]
        canvas.dots(
            rows[:, pair[0]], rows[:, pair[1]], colour, label(evidence.target.labels[index])
        )
    canvas.axes.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    caption = "Training rows, on the colour of the class predicted there. " + (
        "The model has only these two fields, so the boundary is exact."
        if len(fields) == 2
        else "The other fields are held at a borderline case's values, so a row on another colour "
        "need not be a mistake."
    )
    return canvas.picture("Decision boundary", caption, "upper right")


def _span(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.01, 0.99] if len(values) > 500 else [0, 1])
    margin = 0.05 * ((high - low) or np.ptp(values))
    return np.linspace(low - margin, high + margin, STEPS)


def _log_chances(evidence: Evidence, pair: list[int], across: Floats, up: Floats) -> Floats:
    """Differences of these are linear where the model is, so a contour through them is exact."""
    schema = evidence.data.schema
    values = np.tile(_borderline_row(evidence, pair), (STEPS * STEPS, 1))
    values[:, pair] = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    grid = replace(evidence.data, quantities=with_ratios(values, ratio_positions(schema)))
    logs: Floats = np.log(evidence.trial.final.predict(grid).clip(1e-300))
    return logs.reshape(STEPS, STEPS, -1)


def _borderline_row(evidence: Evidence, pair: list[int]) -> Floats:
    """The row that is hardest to call once the pair is typical: its boundary is then in view."""
    data = evidence.sample
    values = data.quantities[:, : len(data.schema.fields)].copy()
    values[:, pair] = [median(values[:, position]) for position in pair]
    moved = replace(data, quantities=with_ratios(values, ratio_positions(data.schema)))
    chances = np.sort(evidence.trial.final.predict(moved), axis=1)
    row: Floats = values[(chances[:, -1] - chances[:, -2]).argmin()]
    return row
