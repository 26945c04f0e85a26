"""Reads and writes the log. Every value reaches the database as a bound parameter."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from itertools import chain, product
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from valuer.base.text import quote
from valuer.errors import LogError
from valuer.model.market.sales_table import UNKNOWN_DATE
from valuer.schemas.reviews import Review
from valuer.valuation_log.db import (
    REVIEWS,
    SALES,
    VALUATIONS,
    WAIT_SECONDS,
    WITHDRAWN_SALES,
    checkpoint,
    connect,
    upgrade,
)
from valuer.valuation_log.entries import VALUATION_ID, Entry, first_id_at, time_of
from valuer.valuation_log.filters import LogFilter

BATCH_ROWS = 2_000  # Of one transaction or query, so that a long job lets others in between.
STATEMENT_ROWS = 64  # An old SQLite binds at most 999 values.

_INSERT = f"INSERT INTO valuations ({', '.join(map(quote, Entry._fields))}) VALUES "
_ROW = f"({', '.join('?' * len(Entry._fields))})"


class ValuationLog:
    """Threads may share it. The tables are made or migrated on first use."""

    def __init__(self, url: str, wait_seconds: float = WAIT_SECONDS) -> None:
        self._engine, self._ready, self._lock = connect(url, wait_seconds), False, threading.Lock()

    def close(self) -> None:
        """Close the connections to the database. A SQLite file is then complete on its own."""
        if self._ready:
            with suppress(sa.exc.SQLAlchemyError):
                checkpoint(self._engine)
        self._engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Any failure of the database becomes LogError."""
        try:
            if not self._ready:
                with self._lock:
                    if not self._ready:
                        upgrade(self._engine)
                    self._ready = True
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            self._ready = False  # The tables may be gone when the database comes back.
            cause = str(getattr(error, "orig", None) or type(error).__name__).splitlines()[0]
            raise LogError(f"The valuation log is not available: {cause}") from None

    def check(self) -> None:
        """Raise LogError unless the log can be used."""
        with self.transaction():
            pass

    def record(self, entries: Sequence[Entry]) -> None:
        """Write these valuations, and commit them."""
        for batch in batches(entries):
            with self.transaction() as connection:
                if self._engine.dialect.name != "sqlite":
                    connection.execute(VALUATIONS.insert(), [entry._asdict() for entry in batch])
                    continue
                # SQLite's driver gives up the interpreter's lock for each statement, and waits to
                # get it back. So one statement holds many rows.
                for start in range(0, len(batch), STATEMENT_ROWS):
                    rows = batch[start : start + STATEMENT_ROWS]
                    statement = _INSERT + ", ".join([_ROW] * len(rows))
                    connection.exec_driver_sql(statement, tuple(chain.from_iterable(rows)))

    def find(self, ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        """The valuations of these ids that the log has, as the routes give them."""
        usable = [each for each in ids if VALUATION_ID.fullmatch(each)]
        selected = (self._select(VALUATIONS.c.id.in_(batch)) for batch in batches(usable))
        return {item["valuation_id"]: item for items in selected for item in items}

    def page(
        self, wanted: LogFilter, limit: int, cursor: str | None = None
    ) -> list[dict[str, Any]]:
        """The newest valuations that are older than the one whose id is `cursor`."""
        before = [VALUATIONS.c.id < cursor] if cursor else []
        return self._select(*wanted.conditions(), *before, limit=limit)

    def pages(self, wanted: LogFilter) -> Iterator[list[dict[str, Any]]]:
        """Every valuation that is wanted, newest first, a page at a time."""
        cursor = None
        while items := self.page(wanted, BATCH_ROWS, cursor):
            yield items
            cursor = items[-1]["valuation_id"]

    def ids(self, wanted: LogFilter) -> list[str]:
        """The ids of the valuations that are wanted, oldest first."""
        query = sa.select(VALUATIONS.c.id).where(*wanted.conditions()).order_by(VALUATIONS.c.id)
        with self.transaction() as connection:
            return list(connection.scalars(query))

    def latest_by_property(
        self, model: str, keys: Sequence[str], since: datetime
    ) -> dict[str, str]:
        """The id of each property's latest reviewed valuation by a model, else of its latest."""
        columns, newest = VALUATIONS.c, dict[str, str]()
        query = sa.select(columns.property, sa.func.max(columns.id)).group_by(columns.property)
        # Joining nothing to the name keeps the database from choosing the model's larger index.
        query = query.where(columns.model + "" == model, columns.id >= first_id_at(since))
        reviewed = query.where(sa.exists().where(REVIEWS.c.valuation_id == columns.id))
        with self.transaction() as connection:
            for batch, some in product(batches(keys), (query, reviewed)):
                matching = connection.execute(some.where(columns.property.in_(batch)))
                newest |= {row[0]: row[1] for row in matching}
        return newest

    def sales(
        self, model: str, columns: Sequence[str], limit: int | None = None, *, scored: bool = False
    ) -> list[Any]:
        """These columns of a model's latest sales, newest first; or only of those with a
        valuation. The column `caller` is that of the valuation."""
        caller = sa.select(VALUATIONS.c.caller).where(VALUATIONS.c.id == SALES.c.valuation_id)
        known = {**SALES.c, "caller": caller.scalar_subquery().label("caller")}
        query = sa.select(*(known[name] for name in columns)).where(SALES.c.model == model)
        query = query.where(SALES.c.version.is_not(None)) if scored else query
        with self.transaction() as connection:
            return list(connection.execute(query.order_by(SALES.c.day.desc()).limit(limit)))

    def reviews_of_sold(self, model: str) -> dict[str, list[dict[str, Any]]]:
        """By valuation, the reviews of those that a model's sales are set against, oldest first."""
        sold = sa.select(SALES.c.valuation_id).where(SALES.c.model == model)
        with self.transaction() as connection:
            return _reviews(connection, REVIEWS.c.valuation_id.in_(sold))

    def prune(self, wanted: LogFilter) -> tuple[int, int]:
        """Delete the valuations meant with their reviews, and the sales likewise. Returns how many
        valuations and how many sales."""
        some, valuations = (
            sa.select(VALUATIONS.c.id).where(*wanted.conditions()).limit(BATCH_ROWS),
            0,
        )
        while True:
            with self.transaction() as connection:
                deletion = VALUATIONS.delete().where(VALUATIONS.c.id.in_(some))
                if not (count := connection.execute(deletion).rowcount):
                    break
            valuations += count
        with self.transaction() as connection:
            sales, _ = (
                connection.execute(table.delete().where(*wanted.of_sales(table))).rowcount
                for table in (SALES, WITHDRAWN_SALES)
            )
        with suppress(sa.exc.SQLAlchemyError):
            checkpoint(self._engine)
        return valuations, sales

    def _select(
        self, *conditions: sa.ColumnElement[bool], limit: int | None = None
    ) -> list[dict[str, Any]]:
        query = (
            sa.select(VALUATIONS, SALES.c.value, SALES.c.day, SALES.c.date_doubt, SALES.c.received)
            .outerjoin(SALES, SALES.c.valuation_id == VALUATIONS.c.id)
            .where(*conditions)
            .order_by(VALUATIONS.c.id.desc())
            .limit(limit)
        )
        with self.transaction() as connection:
            rows = connection.execute(query).all()
            reviews = _reviews(connection, REVIEWS.c.valuation_id.in_([row.id for row in rows]))
        return [_published(row, reviews.get(row.id, [])) for row in rows]


def _reviews(
    connection: sa.Connection, condition: sa.ColumnElement[bool]
) -> dict[str, list[dict[str, Any]]]:
    """By valuation, oldest first, as the routes give them."""
    reviews = defaultdict[str, list[dict[str, Any]]](list)
    for row in connection.execute(sa.select(REVIEWS).where(condition).order_by(REVIEWS.c.number)):
        review = {name: getattr(row, name) for name in Review.model_fields}
        reviews[row.valuation_id].append(review | {"value": from_json(row.value)})
    return dict(reviews)


def _published(row: Any, reviews: list[dict[str, Any]]) -> dict[str, Any]:
    sale = row.value and {
        "value": from_json(row.value),
        "date": date.fromordinal(row.day).isoformat(),
        "date_known": row.date_doubt != UNKNOWN_DATE,
        "received": row.received,
    }
    return {
        "valuation_id": row.id,
        "time": time_of(row.id),
        "model": {"name": row.model, "version": row.version},
        "row": from_json(row.row),
        "options": from_json(row.options),
        "result": from_json(row.result) | {"valuation_id": row.id},
        "sale": sale,
        "caller": row.caller,
        "reference": row.reference,
        "reviews": reviews,
    }


def batches(items: Sequence[Any]) -> list[Sequence[Any]]:
    """Some items in parts of BATCH_ROWS."""
    return [items[start : start + BATCH_ROWS] for start in range(0, len(items), BATCH_ROWS)]
