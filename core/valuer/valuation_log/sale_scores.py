"""Sets each closed sale against a valuation that was made without knowing it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from pydantic_core import to_json

from valuer.base.arrays import Bools
from valuer.errors import InputError
from valuer.evaluation.metrics import LEVEL
from valuer.evaluation.seen import trained_on
from valuer.inference.predictor import Predictor
from valuer.inference.tasks import Answer
from valuer.valuation_log.posted_sales import FILLED_IN, PostedSale, as_sales, canonical_row
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.sale_repository import StoredSale

MATCH_DAYS = 365  # An older valuation is not of this sale.
MIN_MATCHING_FIELDS = 0.75  # Of a sale and a valuation with the same identifier.

UNSCORED = dict.fromkeys(("version", "estimate", "low", "high", "grade", "probabilities"))

Versions = Callable[[int], Predictor]  # Gives the version of a number.


def with_earlier_valuations(
    log: ValuationLog, predictor: Predictor, sales: list[PostedSale]
) -> list[PostedSale]:
    """Give each whole row its property's latest valuation, if that was of the same home."""
    schema = predictor.schema
    keys = [None if sale.valuation or sale.sale_id else sale.property for sale in sales]
    since = datetime.now(UTC) - timedelta(MATCH_DAYS)
    latest = log.latest_by_property(predictor.name, list(filter(None, keys)), since)
    logged = log.find(list(latest.values()))
    names = [n for n in schema.positions if n != schema.date]
    least = len(names) * (
        MIN_MATCHING_FIELDS if schema.has_identifier else 1
    )  # Flats share an address.

    def is_of(sale: PostedSale, valuation: dict[str, Any]) -> bool:
        if valuation["sale"] and valuation["sale"]["date_known"]:
            return False
        if schema.date and (day := valuation["result"].get("as_of")):
            gap = date.fromisoformat(sale.row[schema.date]) - date.fromisoformat(day)
            if abs(gap.days) > MATCH_DAYS:
                return False
        try:
            row, _ = canonical_row(predictor, valuation["row"], FILLED_IN)
        except InputError:
            return False
        return sum(row[name] == sale.row[name] for name in names) >= least

    for number, key in enumerate(keys):  # A valuation is of one sale at most.
        if (valuation := logged.get(latest.get(key or "", ""))) and is_of(sales[number], valuation):
            sales[number] = replace(sales[number], valuation=logged.pop(valuation["valuation_id"]))
    return sales


def scores_of(predictor: Predictor, sales: Sequence[PostedSale]) -> list[dict[str, Any]]:
    """The columns of UNSCORED for each sale: from its valuation, or else from one made now."""
    fields = {*predictor.schema.positions, *predictor.schema.naming_columns}
    rows = [{n: s.row[n] for n in fields & s.row.keys()} for s in sales if not s.valuation]
    valued = iter(predictor.predict_rows(rows, FILLED_IN) if rows else [])
    return [
        _columns(sale.valuation["result"] if sale.valuation else next(valued)) for sale in sales
    ]


def unscore_seen(sales: Sequence[StoredSale], versions: Versions) -> None:
    """Take the valuation from each sale that the version which made it was trained on."""
    by_version = defaultdict[int, list[StoredSale]](list)
    for sale in sales:
        by_version[sale["version"]].append(sale)
    for version, its_sales in by_version.items():
        if version is not None:
            for row in np.flatnonzero(_is_seen(versions(version), its_sales)).tolist():
                its_sales[row] |= UNSCORED


def _is_seen(predictor: Predictor, stored: Sequence[StoredSale]) -> Bools:
    sales, rows = as_sales(predictor, stored)
    seen = np.zeros(len(stored), np.bool_)
    seen[rows] = trained_on(predictor, sales)
    return seen


def _columns(result: Answer) -> dict[str, Any]:
    interval, probabilities = result.get("interval") or {}, result.get("probabilities")
    bounds = interval if interval.get("level") == LEVEL else {}
    return {
        "version": result["model"]["version"],
        "estimate": None if probabilities else result.get("prediction"),
        "low": bounds.get("low"),
        "high": bounds.get("high"),
        "grade": (result.get("confidence") or {}).get("grade"),
        "probabilities": probabilities and to_json(probabilities).decode(),
    }
