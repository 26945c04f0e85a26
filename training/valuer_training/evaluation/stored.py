"""Scores a stored model on rows whose target is known."""

from typing import Any

import numpy as np

from valuer.base.arrays import Bools, Ints
from valuer.base.text import format_rows
from valuer.errors import InputError
from valuer.evaluation.comparison import Comparison, compare
from valuer.evaluation.metrics import LEVEL
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictor import BatchResult, Predictor
from valuer.model.inputs import NO_PROPERTY
from valuer.model.market.matching import contains
from valuer.schemas.options import Options
from valuer.schemas.results import Scores
from valuer.tables.table import Expected, ReadOptions, Table, loose_key
from valuer_training.data.spec import make_spec
from valuer_training.evaluation.holdout import resale_scores
from valuer_training.intake.labelled import Labelled, read_labelled
from valuer_training.intake.screening import is_sale_price, nominal_rows
from valuer_training.intake.sources import read_sources


def predict_labelled(predictor: Predictor, labelled: Labelled) -> tuple[Outcomes, BatchResult]:
    """A version's predictions for some rows: beside their truth, and as they were made."""
    batch = predictor.predict_arrays(labelled.inputs, Options(level=LEVEL))
    target = predictor.schema.target
    days = batch.forward.inputs.days if predictor.schema.date else None
    return Outcomes(
        target, target.y_true(labelled.sales.prices), batch.predictions, days, batch.grades()
    ), batch


def trained_on(predictor: Predictor, labelled: Labelled) -> Bools:
    """Which rows are among a version's training rows, as far as it keeps them."""
    if sales := predictor.artifact.sales:
        return contains(sales, labelled.sales)
    return np.zeros(len(labelled.sales.prices), np.bool_)


def groups_by(outcomes: Outcomes, by: str, table: Table, rows: Ints) -> dict[str, Ints]:
    """The groups for `--by`. `rows` are those of `table` that were scored.

    A column of the name `month`, `band` or `grade` is used only if the model cannot give that.
    """
    position = table.match([by]).get(by)
    built_in = {
        "month": outcomes.days is not None,
        "grade": bool(outcomes.grades),
        "band": not outcomes.target.is_class,
    }
    if position is None or built_in.get(by):
        return outcomes.groups(by)
    return outcomes.groups(by, [table.columns[position][row] for row in rows.tolist()])


def evaluate_stored(
    predictor: Predictor, sources: Any, reading: ReadOptions, by: str | None
) -> Scores:
    """A version's scores on every usable row of a table, and by group if asked."""
    table = read_sources(sources, Expected.by(predictor.schema), reading)
    labelled = read_labelled(
        table, predictor.schema, make_spec(predictor.manifest.spec), reading, predictor.resolver
    )
    outcomes, batch = predict_labelled(predictor, labelled)
    notes = [note.template for note in labelled.excluded.notes()] + table.encoding_notes
    if seen := int(trained_on(predictor, labelled).sum()):
        notes.append(f"The model was trained on {seen:,} of these rows, so the scores flatter it.")
    if predictor.schema.target.is_price and is_sale_price(
        predictor.schema.target.name, labelled.sales.prices
    ):
        nominal = len(nominal_rows(labelled.sales.prices))
        notes += [f"Every row is scored, with {format_rows(nominal)} at a nominal price."] * bool(
            nominal
        )
    scores = outcomes.metrics(bootstrap=True)
    if subsets := resale_scores(outcomes, batch.forward.inputs.excluded[:, 0] != NO_PROPERTY):
        scores["subsets"] = subsets
    groups, alerts = outcomes.by_group(
        groups_by(outcomes, by, table, labelled.excluded.kept) if by else {}
    )
    alerts = [f"Overall, {fault}." for fault in outcomes.faults()] + alerts
    return Scores(
        rows=len(labelled.sales.prices), scores=scores, groups=groups, alerts=alerts, notes=notes
    )


def compare_versions(
    one: Predictor, other: Predictor, sources: Any, reading: ReadOptions
) -> tuple[Comparison, list[str]]:
    """Compare two versions on the rows of a file that both can score, with notes on those rows."""
    both = one, other
    if len({(loose_key(p.schema.target.name), p.schema.target.labels) for p in both}) > 1:
        raise InputError("The two versions predict different things, so they cannot be compared.")
    table = read_sources(sources, Expected.by(other.schema), reading)
    read = [
        read_labelled(table, p.schema, make_spec(p.manifest.spec), reading, p.resolver)
        for p in both
    ]
    if not len(common := np.intersect1d(read[0].excluded.kept, read[1].excluded.kept)):
        raise InputError("No row can be scored by both versions.")
    outcomes, notes = [], []
    for predictor, labelled in zip(both, read, strict=True):
        rows = np.searchsorted(labelled.excluded.kept, common)
        outcomes.append(predict_labelled(predictor, labelled)[0].take(rows))
        if seen := int(trained_on(predictor, labelled).sum()):
            trained = f"Version {predictor.version} was trained on {seen:,} of these rows"
            notes.append(f"{trained}, which flatters it.")
    return compare(*outcomes), notes
