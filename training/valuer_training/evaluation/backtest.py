"""Rolling-origin evaluation: fits on the sales before each origin, and values the next months."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from valuer.errors import InputError
from valuer.inference.predictions import concatenate
from valuer.schemas.results import OriginScores
from valuer.tables.table import ReadOptions
from valuer_training.data.events import Listener, Step
from valuer_training.data.splits import MIN_ORIGIN_ROWS, rolling_origins, validation_splits
from valuer_training.evaluation import cautions
from valuer_training.evaluation.holdout import outcomes_of
from valuer_training.evaluation.sample import Sample
from valuer_training.evaluation.study import Study, StudyOptions, read_estimates, with_estimates
from valuer_training.fitting.methods import check_enough_rows, fit_model
from valuer_training.fitting.strata import with_chosen_strata
from valuer_training.intake.prepare import Prepared
from valuer_training.learners.parallel import single_threaded

BEFORE_ORIGINS = "before the first origin"


def run_backtest(
    prepared: Prepared,
    origins: int,
    months: int,
    reading: ReadOptions,
    options: StudyOptions,
    emit: Listener,
) -> tuple[Study, list[OriginScores]]:
    """The study of all the tested sales, and each origin's scores.

    Columns' roles, the strata and the screening are decided once, on the whole table. Each fit,
    with its other choices and its intervals, then sees only earlier sales."""
    if origins < 1 or months < 1:
        raise InputError("[[origins]] and [[months]] must be at least 1.")
    prepared = with_chosen_strata(prepared)
    data, spec = prepared.data, prepared.spec
    if data.schema.date_position is None:
        raise InputError(
            "A backtest needs sale dates, and none were found. Name them with [[date]]."
        )
    days, notes = data.sales.days, [note.template for note in prepared.notes]
    periods, rows, batches, resold, estimates = [], [], [], [], None
    if name := options.estimates:
        estimates = read_estimates(prepared.excluded.table, name, data.schema.target, reading)
    for start, end in rolling_origins(float(np.nanmax(days)), min(origins, 1_000), months):
        train = data.take(np.flatnonzero(days < start.toordinal()))
        tested = np.flatnonzero((days >= start.toordinal()) & (days < end.toordinal()))
        if len(train) < MIN_ORIGIN_ROWS or not len(tested):
            counts = f"{len(train):,} sales before it and {len(tested):,} to test"
            notes.append(f"Passed over {start}: it has {counts}.")
            continue
        emit(Step(f"fitting {len(train):,} sales before {start}"))
        test = data.take(tested)
        with single_threaded():
            check_enough_rows(train, spec)
            splits = (
                [] if data.schema.target.is_class else validation_splits(train, spec.seed).splits
            )
            fit = fit_model(train, spec, splits).final
            inputs = test.inputs._replace(own_sales=options.own_sales)
            batches.append(fit.predictions(fit.estimator.run(inputs)))
        periods.append((start, end, len(train)))
        rows.append(tested)
        resold.append(np.isin(test.sales.properties, train.sales.properties))
    if not periods:
        raise InputError(
            f"No origin has {MIN_ORIGIN_ROWS} sales before it. Use fewer [[months]], or more sales."
        )
    test, excluded = data.take(every := np.concatenate(rows)), prepared.excluded
    outcomes = outcomes_of(test, concatenate(batches))
    sample = Sample(
        excluded.table,
        excluded.kept[every],
        outcomes,
        data.schema,
        test.raw_features,
        np.concatenate(resold),
    )
    left_out = dict.fromkeys(np.delete(excluded.kept, every).tolist(), BEFORE_ORIGINS)
    left_out |= excluded.reasons
    if estimates is not None:
        sample = with_estimates(sample, estimates, str(options.estimates), notes, left_out)
        notes += cautions.on_estimates(sample, str(options.estimates))
    study = Study(sample, options, notes, left_out)
    return study, list(_by_origin(study, periods))


def _by_origin(study: Study, periods: list[tuple[date, date, int]]) -> Iterator[OriginScores]:
    """Each period is its first day, the day after its last, and how many sales were fitted."""
    outcomes = study.sample.outcomes.trim(study.options.trim)
    assert outcomes.days is not None
    for start, end, fitted in periods:
        rows = np.flatnonzero(
            (outcomes.days >= start.toordinal()) & (outcomes.days < end.toordinal())
        )
        if len(rows):
            scores = outcomes.metrics(rows, bootstrap=True)
            yield OriginScores(
                origin=str(start), train_rows=fitted, test_rows=len(rows), scores=scores
            )
