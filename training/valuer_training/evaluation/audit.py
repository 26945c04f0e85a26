"""Scores a stored model on a file of rows whose target is known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from valuer.manifest import Scores
from valuer.predictor import Predictor
from valuer.tables.reading import read_table
from valuer.tables.table import ReadOptions
from valuer_training.evaluation.scores import LEVEL, measure
from valuer_training.intake.labelled import read_labelled
from valuer_training.spec import make_spec


@dataclass(frozen=True)
class Audit:
    rows: int
    scores: Scores
    notes: list[str]


def audit(predictor: Predictor, file: Path, reading: ReadOptions) -> Audit:
    schema = predictor.schema
    table = read_table(file, [*schema.positions, schema.target.name], reading)
    data, notes = read_labelled(table, schema, make_spec(predictor.manifest.spec), reading)
    values = np.ascontiguousarray(data.quantities[:, : len(schema.fields)])
    numbers = predictor.score(values, LEVEL).numbers
    if sales := predictor.artifact.sales:
        trained_on = {row.tobytes() for row in np.c_[sales.quantities, sales.values]}
        if seen := sum(row.tobytes() in trained_on for row in np.c_[data.quantities, data.amounts]):
            notes.append(
                f"The model was trained on {seen:,} of these rows, so the scores flatter it."
            )
    return Audit(len(data), measure(schema.target, data.truth, numbers), notes)
