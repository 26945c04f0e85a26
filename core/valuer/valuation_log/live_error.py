"""A model's accuracy on the closed sales in the log, with alerts."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
from pydantic_core import from_json

from valuer.base.text import format_rows, quote
from valuer.errors import option_error
from valuer.evaluation.groups import Grouping, Groups, groups_of, is_measure, ranges_of
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import ClassPredictions, RegressionPredictions
from valuer.schemas.fields import Schema, Target
from valuer.schemas.results import GroupScores, Scores
from valuer.tables.numbers import read_numbers
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.review_scores import by_decision

MAX_SCORED_SALES = 200_000
ALERT_DAYS, MIN_ALERT_ROWS = 28, 100  # Alerts judge the latest month, or so many sales if more.

NOMINAL_RATIO = 50  # A price so many times below its estimate is a transfer, not a sale.
GROUPINGS = "month", "version", "grade", "band", "decision", "caller"
_COLUMNS = ("day", "value", "version", "estimate", "low", "high", "grade", "probabilities")


def live_accuracy(
    log: ValuationLog,
    schema: Schema,
    name: str,
    by: str | None = None,
    limit: int = MAX_SCORED_SALES,
) -> Scores:
    """Over the latest `limit` sales. `by` is a field, or one of GROUPINGS."""
    column = _column_for(schema, name, by)
    closed = log.sales(name, (*_COLUMNS, *filter(None, [column])), limit, scored=True)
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
    outcomes, groups, faults = _outcomes(schema.target, sales), list[GroupScores](), list[str]()
    if column == "valuation_id":
        reviews = log.reviews_of_sold(name)
        groups, faults = by_decision(outcomes, [reviews.get(s.valuation_id, []) for s in sales])
    elif by:
        groups, faults = outcomes.by_group(Grouping(by, _groups(outcomes, sales, schema, by)))
    recent = sum(sale.day > sales[0].day - ALERT_DAYS for sale in sales)
    latest = np.arange(min(max(recent, MIN_ALERT_ROWS), len(sales)))
    since, advice = date.fromordinal(sales[latest[-1]].day), f"valuer update {name} --from-log"
    alerts += [f"Since {since}, {f}. Consider `{advice}`." for f in outcomes.take(latest).faults()]
    scores = outcomes.metrics(bootstrap=bool(by))
    return Scores(
        rows=len(sales), scores=scores, groups=groups, alerts=alerts, notes=notes + faults
    )


def _column_for(schema: Schema, name: str, by: str | None) -> str | None:
    """The further column of the sales that grouping them needs, if any; or InputError."""
    if by in (None, "month", "version", "grade", "band"):
        return None
    if by in schema.positions:  # A field may be called `decision` or `caller`, and then it wins.
        return "row"
    if by in GROUPINGS:
        return "caller" if by == "caller" else "valuation_id"
    message = f"[[by]]: {quote(by)} is no field of {name}, nor one of {', '.join(GROUPINGS)}."
    raise option_error("by", message)


def _groups(outcomes: Outcomes, sales: Sequence[Any], schema: Schema, by: str) -> Groups:
    if by in ("month", "grade", "band"):
        return outcomes.groups(by)
    if by == "version" or by not in schema.positions:
        return groups_of([getattr(sale, by) for sale in sales])
    cells, field = (
        [from_json(sale.row).get(by) for sale in sales],
        schema.fields[schema.positions[by]],
    )
    values = read_numbers(cells, ".").values
    return ranges_of(values) if is_measure(values, field, schema) else groups_of(cells)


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
