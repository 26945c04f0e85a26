"""Lists, stores and withdraws the log's closed sales."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import sqlalchemy as sa
from pydantic_core import from_json

from valuer.base.text import iso_date, timestamp
from valuer.model.market.sales_table import GUESSED_DATE, UNKNOWN_DATE
from valuer.valuation_log.db import SALES, SALES_LOCK, WITHDRAWN_SALES, take_turn
from valuer.valuation_log.filters import LogFilter
from valuer.valuation_log.repository import ValuationLog, batches

CURSOR = re.compile(r"\d{1,7}-[0-9a-f]{32}")  # The day and the key of a page's last sale.
MAX_SALE_ID_LENGTH = 200

StoredSale = dict[str, Any]  # A row of SALES.


class SaleChanges:
    """One model's sales within a transaction. `by` says who makes the changes."""

    def __init__(self, connection: sa.Connection, model: str, by: str) -> None:
        self._connection, self._model, self._by = connection, model, by

    def having(self, **wanted: Sequence[Any]) -> list[StoredSale]:
        """The sales that have, in any of these columns, one of its values. Oldest first."""
        found = dict[str, StoredSale]()
        for name, values in wanted.items():
            # Joining nothing to the name keeps the database from choosing the model's larger index.
            model = SALES.c.model + "" if name in ("property", "valuation_id") else SALES.c.model
            for batch in batches(list(set(values) - {None})):
                query = sa.select(SALES).where(model == self._model, SALES.c[name].in_(batch))
                found |= {row.key: row._asdict() for row in self._connection.execute(query)}
        return sorted(found.values(), key=lambda sale: (sale["received"], sale["sale_id"]))

    def taken_ids(self, ids: set[str]) -> set[str]:
        """Those of some ids that a sale has, or that none may have."""
        unfit = {each for each in ids if not is_sale_id(each)}
        return unfit | {sale["sale_id"] for sale in self.having(sale_id=list(ids - unfit))}

    def add(self, sales: Sequence[StoredSale]) -> None:
        """Store some sales, each under a new key."""
        for batch in batches(sales):
            keyed = [sale | {"key": os.urandom(16).hex()} for sale in batch]
            self._connection.execute(SALES.insert(), keyed)

    def withdraw(
        self, sales: Sequence[StoredSale], reason: Literal["withdrawn", "replaced"]
    ) -> list[StoredSale]:
        """Move some sales to WITHDRAWN_SALES, and give its new rows."""
        mark = {"withdrawn": timestamp("milliseconds"), "withdrawn_by": self._by, "reason": reason}
        names = WITHDRAWN_SALES.c.keys()
        rows = [{name: sale.get(name) for name in names} | mark for sale in sales]
        for batch in batches(rows):
            self._connection.execute(WITHDRAWN_SALES.insert(), batch)
            keys = [sale["key"] for sale in batch]
            self._connection.execute(SALES.delete().where(SALES.c.key.in_(keys)))
        return rows


@contextmanager
def changing_sales(log: ValuationLog, model: str, by: str) -> Iterator[SaleChanges]:
    """A transaction in which nobody else changes a sale, so that none is stored twice."""
    with log.transaction() as connection:
        take_turn(connection, SALES_LOCK)
        yield SaleChanges(connection, model, by)


def is_sale_id(text: str) -> bool:
    """Whether any database, and a URL's path, can hold this text as an id."""
    return 0 < len(text) <= MAX_SALE_ID_LENGTH and text.isprintable() and bool(text.strip("./"))


def withdraw_sale(log: ValuationLog, model: str, sale_id: str, by: str) -> dict[str, Any] | None:
    """Withdraw a sale and give it as the routes do, or None if the log has no such sale."""
    with changing_sales(log, model, by) as changes:
        found = changes.having(sale_id=[sale_id] if is_sale_id(sale_id) else [])
        return next(map(_published, changes.withdraw(found, "withdrawn")), None)


def sales_page(
    log: ValuationLog, wanted: LogFilter, limit: int, cursor: str, *, withdrawn: bool = False
) -> dict[str, Any]:
    """The `items` after a cursor, newest first, and the `next` cursor. The filter's times are
    compared with the sales' dates."""
    table = WITHDRAWN_SALES if withdrawn else SALES
    day, key = table.c.day, table.c.key
    query = sa.select(table).where(*LogFilter(wanted.model, wanted.property).of_sales(table))
    query = query.where(day >= wanted.start.toordinal()) if wanted.start else query
    query = query.where(day <= wanted.end.toordinal()) if wanted.end else query
    if cursor:
        last_day, last_key = cursor.split("-")
        query = query.where(sa.tuple_(day, key) < (int(last_day), last_key))
    with log.transaction() as connection:
        rows = connection.execute(query.order_by(day.desc(), key.desc()).limit(limit + 1)).all()
    after = f"{rows[limit - 1].day}-{rows[limit - 1].key}" if len(rows) > limit else None
    return {"items": [_published(row._asdict()) for row in rows[:limit]], "next": after}


def every_sale(log: ValuationLog, model: str) -> list[Any]:
    """A model's sales, oldest first, and then the withdrawn ones. Each has its `row`, `sale_id` and
    `date_doubt`, when it was last changed, and whether that withdrew it."""
    queries = []
    for table, time in ((SALES, "received"), (WITHDRAWN_SALES, "withdrawn")):
        columns = [table.c[name] for name in ("row", "sale_id", "date_doubt", time)]
        query = sa.select(*columns, sa.literal(table is WITHDRAWN_SALES), table.c.day)
        queries.append(query.where(table.c.model == model))
    with log.transaction() as connection:  # One statement, which no change can fall within.
        rows = connection.execute(sa.union_all(*queries)).all()
    return [row[:5] for row in sorted(rows, key=lambda row: (row[4], row.day, row.sale_id))]


def _published(sale: Mapping[str, Any]) -> dict[str, Any]:
    withdrawn = None
    if time := sale.get("withdrawn"):
        withdrawn = {"time": time, "by": sale["withdrawn_by"], "reason": sale["reason"]}
    shown = ("sale_id", "property", "received", "valuation_id", "version", "estimate")
    return {name: sale[name] for name in shown} | {
        "value": from_json(sale["value"]),
        "date": None if sale["date_doubt"] == UNKNOWN_DATE else iso_date(sale["day"]),
        "date_guessed": sale["date_doubt"] == GUESSED_DATE,
        "row": from_json(sale["row"]),
        "withdrawn": withdrawn,
    }
