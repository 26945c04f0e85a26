"""Writes every row of a study with its estimate and its ratio, worst first."""

from pathlib import Path

import numpy as np

from valuer.base.arrays import Floats
from valuer.batch.scoring import spread
from valuer.evaluation.metrics import row_losses
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import ClassPredictions
from valuer.tables.cells import Cell
from valuer.tables.columns import giving_way
from valuer.tables.formats.writing import write_table
from valuer.tables.table import Table
from valuer_training.evaluation.sample import Sample
from valuer_training.evaluation.study import Study


def write_misses(path: Path, study: Study) -> None:
    """The table's own columns, and then the results. Rows that could not be scored come last."""
    table, trim = study.sample.table, study.options.trim
    misses, results = np.full(len(table), -np.inf), dict[str, list[Cell]]()
    for sample in (study.sample.trim(trim), *study.apart.values()):
        misses[sample.rows] = _misses(sample.outcomes)
        for name, cells in _results(sample, study).items():
            column = results.setdefault(name, [None] * len(table))
            for row, cell in zip(sample.rows.tolist(), cells, strict=True):
                column[row] = cell
    results["left_out"] = spread(list(study.left_out.values()), study.left_out, len(table))
    results["line"] = list(table.lines)
    names = *giving_way(table.names, results), *results
    whole = Table(names, [*table.columns, *results.values()], table.lines)
    write_table(path, [whole.take(np.argsort(-misses, kind="stable").tolist())])


def _misses(outcomes: Outcomes) -> Floats:
    """How bad each row is. Half the price is as bad as twice, and a price of nothing is worst."""
    if not outcomes.target.is_price:
        return row_losses(outcomes.y_true, outcomes.predictions)
    estimates, prices = outcomes.predictions[0].clip(1e-9), outcomes.y_true.clip(1e-9)
    return np.asarray(np.abs(np.log(estimates / prices)))


def _results(sample: Sample, study: Study) -> dict[str, list[Cell]]:
    outcomes, predictions = sample.outcomes, sample.outcomes.predictions
    if isinstance(predictions, ClassPredictions):
        target, truth = outcomes.target, outcomes.y_true.astype(np.int64)
        of_truth = predictions.probabilities[np.arange(len(truth)), truth]
        labels = [target.labels[choice] for choice in predictions.choices(target)]
        return {"estimate": labels, "probability_of_truth": of_truth.tolist()}

    def ratios(estimates: Floats) -> list[Cell]:
        pairs = zip(estimates.tolist(), outcomes.y_true.tolist(), strict=True)
        return [estimate / price if price > 0 else None for estimate, price in pairs]

    results = {"estimate": predictions.estimate.tolist(), "ratio": ratios(predictions.estimate)}
    if study.as_of:
        results["adjusted_price"] = outcomes.y_true.tolist()
    if sample.other_estimates is not None:
        results["estimates_ratio"] = ratios(sample.other_estimates)
    if outcomes.trimmed is not None:
        results["trimmed"] = outcomes.trimmed.tolist()
    return results
