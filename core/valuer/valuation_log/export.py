"""The log's valuations and sales as tables."""

import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from pydantic_core import from_json, to_json

from valuer.tables.table import Table
from valuer.valuation_log.repository import LogFilter, ValuationLog

COLUMNS = (
    "valuation_id", "time", "model", "version", "as_of", "prediction", "low", "high", "confidence",
    "grade", "warnings", "sale_value", "sale_date", "row", "options",
)  # fmt: skip


def valuations_table(items: Iterable[Mapping[str, Any]]) -> Table:
    """A row for each valuation as the routes give it. `row` and `options` are JSON."""
    rows = []
    for item in items:
        result, sale = item["result"], item["sale"] or {}
        interval, confidence = result.get("interval") or {}, result.get("confidence") or {}
        rows.append(
            (
                item["valuation_id"], item["time"], *item["model"].values(), result.get("as_of"),
                result["prediction"], interval.get("low"), interval.get("high"),
                confidence.get("score"), confidence.get("grade"),
                " ".join(warning["code"] for warning in result["warnings"]),
                sale.get("value"), sale.get("date"),
                *(to_json(item[key]).decode() for key in ("row", "options")),
            )
        )  # fmt: skip
    return Table(COLUMNS, list(zip(*rows, strict=True)) or [[] for _ in COLUMNS], range(len(rows)))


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


def sales_table(log: ValuationLog, model: str) -> Table | None:
    """A model's closed sales as a table to train on, oldest first, or None if there are none."""
    rows = [from_json(row) for (row,) in reversed(log.sales(model, ["row"]))]
    names = tuple(dict.fromkeys(name for row in rows for name in row))
    columns = [[row.get(name) for row in rows] for name in names]
    return Table(names, columns, range(1, len(rows) + 1)) if rows else None
