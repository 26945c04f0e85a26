"""The log's valuations and sales as tables."""

import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from valuer.tables.table import Table
from valuer.valuation_log.filters import LogFilter
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.sale_repository import every_sale

COLUMNS = (
    "valuation_id", "time", "model", "version", "as_of", "prediction", "low", "high", "confidence",
    "grade", "warnings", "sale_value", "sale_date", "row", "options",
    "caller", "reference", "decision", "override_value", "reason", "reviewer", "review_time",
    "reviews",
)  # fmt: skip
_TYPES = tuple(str if n in ("caller", "reference", "reason", "reviewer") else None for n in COLUMNS)


def valuations_table(items: Iterable[Mapping[str, Any]]) -> Table:
    """A row for each valuation as the routes give it. `row`, `options` and `reviews` are JSON,
    and the columns from `decision` to `review_time` are of the latest review."""
    rows = []
    for item in items:
        result, sale = item["result"], item["sale"] or {}
        interval, confidence = result.get("interval") or {}, result.get("confidence") or {}
        review = item["reviews"][-1] if item["reviews"] else {}
        rows.append(
            (
                item["valuation_id"], item["time"], *item["model"].values(), result.get("as_of"),
                result["prediction"], interval.get("low"), interval.get("high"),
                confidence.get("score"), confidence.get("grade"),
                " ".join(warning["code"] for warning in result["warnings"]),
                sale.get("value"), sale.get("date"),
                *(to_json(item[key]).decode() for key in ("row", "options")),
                item["caller"], item["reference"],
                *map(review.get, ("decision", "value", "reason", "reviewer", "time")),
                to_json(item["reviews"]).decode() if review else None,
            )
        )  # fmt: skip
    columns: list[Any] = list(zip(*rows, strict=True)) or [[] for _ in COLUMNS]
    return Table(COLUMNS, columns, range(len(rows)), arrow_types=_TYPES)


def every_valuation(log: ValuationLog, wanted: LogFilter) -> Iterator[Table]:
    """Newest first, a chunk at a time."""
    pages = log.pages(wanted)
    return map(valuations_table, chain([next(pages, [])], pages))


def sample_of(log: ValuationLog, wanted: LogFilter, size: int, seed: int) -> Table:
    """The same seed draws the same sample from the same valuations."""
    ids = log.ids(wanted)
    drawn = sorted(random.Random(seed).sample(ids, min(size, len(ids))), reverse=True)
    valuations = log.find(drawn)
    return valuations_table(valuations[each] for each in drawn if each in valuations)


class SaleState(NamedTuple):
    sale_id: str
    date_doubt: str
    changed_at: str  # When the sale was received, or else withdrawn.
    is_withdrawn: bool


class LoggedSales(NamedTuple):
    """A model's closed sales as a table to train on, with the state of each row."""

    table: Table
    states: list[SaleState]


def logged_sales(log: ValuationLog, model: str) -> LoggedSales | None:
    """The withdrawn sales are included. None if there is no sale at all."""
    stored = every_sale(log, model)
    rows = [from_json(sale[0]) for sale in stored]
    names = tuple(dict.fromkeys(name for row in rows for name in row))
    columns = [[row.get(name) for row in rows] for name in names]
    table = Table(names, columns, range(1, len(rows) + 1), files=["the log"] * len(rows))
    return LoggedSales(table, [SaleState(*sale[1:]) for sale in stored]) if rows else None
