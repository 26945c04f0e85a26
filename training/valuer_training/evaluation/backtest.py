"""Rolling-origin evaluation: fits on the sales before each origin, and values the next months."""

import numpy as np

from valuer.errors import InputError
from valuer.inference.predictions import concatenate
from valuer.schemas.results import Backtest, OriginScores
from valuer_training.data.events import Listener, Step
from valuer_training.data.splits import MIN_ORIGIN_ROWS, rolling_origins, validation_splits
from valuer_training.evaluation.holdout import outcomes_of, resale_scores
from valuer_training.evaluation.stored import groups_by
from valuer_training.fitting.methods import check_enough_rows, fit_model
from valuer_training.fitting.strata import with_chosen_strata
from valuer_training.intake.prepare import Prepared
from valuer_training.learners.parallel import single_threaded


def run_backtest(
    prepared: Prepared,
    origins: int,
    months: int,
    by: str | None,
    emit: Listener,
) -> Backtest:
    """Columns' roles, the strata and the screening are decided once, on the whole table. Each fit,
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
    scored, rows, batches, resold = [], [], [], []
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
            batches.append(fit_model(train, spec, splits).final.predict(test))
        scores = outcomes_of(test, batches[-1]).metrics(bootstrap=True)
        sizes = {"train_rows": len(train), "test_rows": len(test)}
        scored.append(OriginScores(origin=str(start), scores=scores, **sizes))
        rows.append(tested)
        resold.append(np.isin(test.sales.properties, train.sales.properties))
    if not scored:
        raise InputError(
            f"No origin has {MIN_ORIGIN_ROWS} sales before it. Use fewer [[months]], or more sales."
        )
    outcomes = outcomes_of(data.take(every := np.concatenate(rows)), concatenate(batches))
    overall = outcomes.metrics(bootstrap=True)
    if subsets := resale_scores(outcomes, np.concatenate(resold)):
        overall["subsets"] = subsets
    in_table = prepared.excluded.table, prepared.excluded.kept[every]
    groups, alerts = outcomes.by_group(groups_by(outcomes, by, *in_table) if by else {})
    alerts = [f"Overall, {fault}." for fault in outcomes.faults()] + alerts
    return Backtest(origins=scored, overall=overall, groups=groups, alerts=alerts, notes=notes)
