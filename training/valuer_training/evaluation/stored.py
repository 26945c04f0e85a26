"""Scores a stored model, or a column of estimates, on rows whose target is known."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import format_rows
from valuer.errors import InputError
from valuer.evaluation.comparison import Comparison, compare
from valuer.evaluation.metrics import LEVEL
from valuer.evaluation.seen import redated, trained_on
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import RegressionPredictions
from valuer.inference.predictor import BatchResult, Predictor
from valuer.model.inputs import NO_PROPERTY, valuation_days
from valuer.schemas.options import Options
from valuer.tables.cells import text_of
from valuer.tables.table import Expected, ReadOptions, Table, loose_key
from valuer_training.data.spec import Spec, make_spec
from valuer_training.evaluation import cautions
from valuer_training.evaluation.apart import nominal_prices, not_at_market, set_apart
from valuer_training.evaluation.sample import Sample, days_in
from valuer_training.evaluation.study import Study, StudyOptions, read_estimates, with_estimates
from valuer_training.intake.exclusions import Exclusions
from valuer_training.intake.labelled import Labelled, absence_notes, read_labelled
from valuer_training.intake.sources import read_sources
from valuer_training.intake.target import infer_target
from valuer_training.intake.vocabulary import says


def predict_labelled(
    predictor: Predictor, labelled: Labelled, as_of: date | None = None, *, own_sales: bool = True
) -> tuple[Outcomes, BatchResult]:
    """A version's predictions for some rows: beside their truth, and as they were made."""
    options, schema = Options(level=LEVEL, as_of=as_of, own_sales=own_sales), predictor.schema
    batch = predictor.predict_arrays(labelled.inputs, options)
    days = valuation_days(labelled.inputs.values, schema) if schema.date else None
    y_true = schema.target.y_true(labelled.sales.prices)
    return Outcomes(schema.target, y_true, batch.predictions, days, batch.grades()), batch


def study_model(
    predictor: Predictor,
    sources: Any,
    reading: ReadOptions,
    options: StudyOptions,
    as_of: date | None,
) -> Study:
    """A version's study on the usable rows of a table. With `as_of`, every row is valued at that
    date, and its price is moved there along the index."""
    schema, spec = predictor.schema, make_spec(predictor.manifest.spec)
    table = read_sources(sources, Expected.by(schema), reading)
    labelled = read_labelled(table, schema, spec, reading, predictor.resolver)
    outcomes, batch = predict_labelled(predictor, labelled, as_of, own_sales=options.own_sales)
    rows, sales, on_moving = labelled.excluded.kept, labelled.sales, list[str]()
    if as_of and (days := outcomes.days) is not None:
        change = partial(_market_change, predictor, sales.raw_features)
        factors = change(days, as_of.toordinal())
        outcomes = replace(outcomes, y_true=outcomes.y_true * factors)
        on_moving += cautions.on_moved_prices(schema, as_of, days, factors, change)
    resold = batch.forward.inputs.excluded[:, 0] != NO_PROPERTY
    sample = Sample(table, rows, outcomes, schema, labelled.inputs.values, resold)
    seen, screened = np.zeros(len(table), np.bool_), {}
    seen[rows] = trained_on(predictor, sales) | redated(predictor, sales)
    if schema.target.is_price and not spec.keep_all_sales:
        if known := predictor.artifact.sales:
            screened = not_at_market(schema, known, sales, seen[rows])
        else:
            screened = nominal_prices(schema.target, outcomes.predictions[0], sales.prices)
    study = _study(sample, labelled.excluded, reading, options)
    study = set_apart(study, {int(rows[n]): why for n, why in screened.items()}, seen)
    notes = [*study.notes, *absence_notes(table, schema.target, spec)]
    notes += cautions.on_warnings(batch.warnings, len(rows))
    notes += [*cautions.on_training(predictor, study, sales.days), *on_moving]
    moved_to = as_of.isoformat() if as_of else None
    return replace(study, notes=notes, manifest=predictor.manifest, as_of=moved_to)


def study_column(sources: Any, target: str, reading: ReadOptions, options: StudyOptions) -> Study:
    """The study of the column `options.estimates` against the column `target`, with no model."""
    table = read_sources(sources, Expected([target, str(options.estimates)]), reading)
    excluded, named = Exclusions(table), table.names[table.require(target, "the target")]
    read = infer_target(excluded, Spec(target=named, method="linear"), reading)
    rows, priced = excluded.kept, read.target.model_copy(update={"sign": "positive"})
    prices, days = read.amounts[rows], _sale_days(table.take(rows.tolist()), reading)
    outcomes = Outcomes(priced, prices, RegressionPredictions(prices), days, None)
    sample = Sample(table, rows, outcomes, None, np.zeros((len(rows), 0)), rows < 0)
    study = _study(sample, excluded, reading, options)
    column, notes = study.sample.other, list(study.notes)
    assert column
    if equal := len(table) - len(set(zip(*(map(text_of, c) for c in table.columns), strict=True))):
        notes.append(f"Equal to an earlier row, and still counted: {format_rows(equal)}.")
    screened = nominal_prices(priced, column.outcomes.predictions[0], column.outcomes.y_true)
    by_row = {int(column.rows[n]): why for n, why in screened.items()}
    return set_apart(
        replace(study, sample=column, notes=notes), by_row, np.zeros(len(table), np.bool_)
    )


def _sale_days(table: Table, reading: ReadOptions) -> Floats | None:
    """The days of the column that is named as the sale's date, if every row has one."""
    for name, cells in zip(table.names, table.columns, strict=True):
        is_named = says(name, "date", "sale", "month") and not says(name, "not_of_sale")
        days = days_in(cells, reading.day_first) if is_named else None
        if days is not None and not np.isnan(days).any():
            return days
    return None


def _study(
    sample: Sample, excluded: Exclusions, reading: ReadOptions, options: StudyOptions
) -> Study:
    """With any column of estimates, and with a note on each kind of row that was not scored."""
    notes = [note.template for note in excluded.notes(advising=False)]
    notes += sample.table.encoding_notes
    left_out: dict[int, str] = dict(excluded.reasons)
    if name := options.estimates:
        fields = sample.schema.fields if sample.schema else ()
        estimates = read_estimates(sample.table, name, sample.outcomes.target, reading, fields)
        sample = with_estimates(sample, estimates, name, notes, left_out)
        notes += cautions.on_estimates(sample, name)
    return Study(sample, options, notes, left_out)


def _market_change(predictor: Predictor, raw_features: Floats, days: Floats, to: float) -> Floats:
    """The factor by which each sale's kind and district moved from its day to another."""
    predictor.index()  # Without one, this says why.
    index = predictor.artifact.price_index
    if not (index and index.moves):
        raise InputError(
            f"[[as_of]] needs an index by day, and {predictor.name} was stored by an earlier "
            "release. Train it again."
        )
    return np.exp(index.moves.change(raw_features, days, to))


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
        is_seen = trained_on(predictor, labelled.sales) | redated(predictor, labelled.sales)
        if seen := int(is_seen.sum()):
            trained = f"Version {predictor.version} was trained on {seen:,} of these rows"
            notes.append(f"{trained}, which flatters it.")
    return compare(*outcomes), notes
