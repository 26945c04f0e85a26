"""A model's accuracy on the closed sales in the log, with alerts."""

from datetime import date

import numpy as np
from pydantic_core import from_json

from valuer.base.text import quote
from valuer.errors import InputError, Problem
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import ClassPredictions, RegressionPredictions
from valuer.schemas.fields import Schema, Target
from valuer.schemas.results import Scores
from valuer.valuation_log.repository import ValuationLog

MAX_SCORED_SALES = 200_000
ALERT_DAYS, MIN_ALERT_ROWS = 28, 100  # Alerts judge the latest month, or so many sales if more.

_COLUMNS = ("day", "value", "version", "estimate", "low", "high", "grade", "probabilities")


def live_accuracy(
    log: ValuationLog,
    schema: Schema,
    name: str,
    by: str | None = None,
    limit: int = MAX_SCORED_SALES,
) -> Scores:
    """Over the latest `limit` sales. `by` is a field, `month`, `version`, `grade` or `band`."""
    field = None if by in ("month", "version", "grade", "band") else by
    if field is not None and field not in schema.positions:
        message = (
            f"[[by]]: {quote(field)} is no field of {name}, nor month, version, grade or band."
        )
        raise InputError([Problem(("query", "by"), message, "value_error")])
    found = log.sales(name, (*_COLUMNS, *["row"] * bool(field)), limit, scored=True)
    target = schema.target
    sales = [sale for sale in found if (sale[7] is not None) == bool(target.labels)]
    if not sales:
        return Scores(rows=0, scores={})
    days, values, versions, estimates, lows, highs, grades, probabilities, *rows = zip(
        *sales, strict=True
    )
    y_true, predictions = from_json(f"[{','.join(values)}]"), None
    if target.labels:
        y_true = [_class_of(target, value) for value in y_true]
        given = from_json(f"[{','.join(probabilities)}]")
        predictions = ClassPredictions(
            np.array([[own.get(k, 0.0) for k in target.labels] for own in given])
        )
    bounded = (np.array(column, np.float64) for column in (estimates, lows, highs))
    outcomes = Outcomes(
        target, np.array(y_true, np.float64), predictions or RegressionPredictions(*bounded),
        np.array(days, np.float64), [grade or "low" for grade in grades] if any(grades) else None,
    )  # fmt: skip
    cells = (
        versions
        if by == "version"
        else [from_json(row).get(field) for row in rows[0]]
        if field
        else None
    )
    groups, faults = outcomes.by_group(outcomes.groups(by, cells) if by else {})
    latest = np.arange(
        min(max(sum(day > days[0] - ALERT_DAYS for day in days), MIN_ALERT_ROWS), len(days))
    )
    since = date.fromordinal(days[latest[-1]])
    alerts = [
        f"Since {since}, {fault}. Consider `valuer update {name} --from-log`."
        for fault in outcomes.take(latest).faults()
    ]
    return Scores(
        rows=len(sales),
        scores=outcomes.metrics(bootstrap=bool(by)),
        groups=groups,
        alerts=alerts,
        notes=faults,
    )


def _class_of(target: Target, value: float | str) -> int:
    if isinstance(value, str):
        return target.labels.index(value) if value in target.labels else 0
    return int(value > (target.above or 0))
