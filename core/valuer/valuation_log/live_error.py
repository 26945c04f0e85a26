"""A model's accuracy on the closed sales in the log, with alerts."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
from pydantic_core import from_json

from valuer.base.text import format_rows, quote
from valuer.errors import InputError, Problem
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import ClassPredictions, RegressionPredictions
from valuer.schemas.fields import Schema, Target
from valuer.schemas.results import Scores
from valuer.valuation_log.repository import ValuationLog

MAX_SCORED_SALES = 200_000
ALERT_DAYS, MIN_ALERT_ROWS = 28, 100  # Alerts judge the latest month, or so many sales if more.

NOMINAL_RATIO = 50  # A price so many times below its estimate is a transfer, not a sale.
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
    closed = log.sales(name, (*_COLUMNS, *["row"] * bool(field)), limit, scored=True)
    of_kind = [s for s in closed if (s.probabilities is not None) == schema.target.is_class]
    sales, notes = of_kind, []
    if schema.target.is_price:
        sales = [sale for sale in of_kind if float(sale.value) * NOMINAL_RATIO > sale.estimate]
    if nominal := len(of_kind) - len(sales):
        notes.append(
            f"Left out {format_rows(nominal)} with a nominal price, or one in another unit."
        )
    alerts = notes * (nominal > 0.1 * len(of_kind))
    if not sales:
        return Scores(rows=0, scores={}, alerts=alerts, notes=notes)
    outcomes, cells = _outcomes(schema.target, sales), None
    if field or by == "version":
        cells = [from_json(sale.row).get(field) if field else sale.version for sale in sales]
    groups, faults = outcomes.by_group(outcomes.groups(by, cells) if by else {})
    recent = sum(sale.day > sales[0].day - ALERT_DAYS for sale in sales)
    latest = np.arange(min(max(recent, MIN_ALERT_ROWS), len(sales)))
    since, advice = date.fromordinal(sales[latest[-1]].day), f"valuer update {name} --from-log"
    alerts += [f"Since {since}, {f}. Consider `{advice}`." for f in outcomes.take(latest).faults()]
    scores = outcomes.metrics(bootstrap=bool(by))
    return Scores(
        rows=len(sales), scores=scores, groups=groups, alerts=alerts, notes=notes + faults
    )


def _outcomes(target: Target, sales: Sequence[Any]) -> Outcomes:
    days, values, _, *bounded, grades, probabilities = list(zip(*sales, strict=True))[
        : len(_COLUMNS)
    ]
    y_true, predictions = from_json(f"[{','.join(values)}]"), None
    if target.is_class:
        y_true = [_class_of(target, value) for value in y_true]
        given = from_json(f"[{','.join(probabilities)}]")
        predictions = ClassPredictions(
            np.array([[by_label.get(k, 0.0) for k in target.labels] for by_label in given])
        )
    return Outcomes(
        target,
        np.array(y_true, np.float64),
        predictions or RegressionPredictions(*np.array(bounded, np.float64)),
        np.array(days, np.float64),
        [grade or "low" for grade in grades] if any(grades) else None,
    )


def _class_of(target: Target, value: float | str) -> int:
    if isinstance(value, str):
        return target.labels.index(value) if value in target.labels else 0
    return int(value > (target.above or 0))
