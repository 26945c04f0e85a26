"""Reads and writes the log. Every value reaches the database as a bound parameter."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import compress, product
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from valuer.errors import LogError
from valuer.valuation_log.db import SALES, VALUATIONS, connect, upgrade
from valuer.valuation_log.entries import VALUATION_ID, Entry, first_id_at, property_key, time_of

BATCH_ROWS = 2_000  # Of one transaction or query, so that a long job lets others in between.

StoredSale = dict[str, Any]  # A row of SALES.


@dataclass(frozen=True)
class LogFilter:
    """Which valuations are meant. `start` is included and `end` is not."""

    model: str | None = None
    property: str | None = None
    start: datetime | None = None
    end: datetime | None = None

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        """The filter as conditions on the table of valuations."""
        columns = VALUATIONS.c
        return [
            *([columns.model == self.model] if self.model else []),
            *([columns.property == (property_key(self.property) or "")] if self.property else []),
            *([columns.id >= first_id_at(self.start)] if self.start else []),
            *([columns.id < first_id_at(self.end)] if self.end else []),
        ]


class ValuationLog:
    """Threads may share it. The tables are made or migrated on first use."""

    def __init__(self, url: str) -> None:
        self._engine, self._ready, self._lock = connect(url), False, threading.Lock()

    def close(self) -> None:
        """Close the connections to the database."""
        self._engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Any failure of the database, but a breach of a unique key, becomes LogError."""
        try:
            if not self._ready:
                with self._lock:
                    if not self._ready:
                        upgrade(self._engine)
                    self._ready = True
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise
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
        for batch in _batches(entries):
            with self.transaction() as connection:
                connection.execute(VALUATIONS.insert(), [entry._asdict() for entry in batch])

    def find(self, ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        """The valuations of these ids that the log has, as the routes give them."""
        usable = [each for each in ids if VALUATION_ID.fullmatch(each)]
        selected = (self._select(VALUATIONS.c.id.in_(batch)) for batch in _batches(usable))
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
        """The id of each property's latest valuation by a model."""
        columns, newest = VALUATIONS.c, dict[str, str]()
        query = sa.select(columns.property, sa.func.max(columns.id)).group_by(columns.property)
        # Joining nothing to the name keeps the database from choosing the model's larger index.
        query = query.where(columns.model + "" == model, columns.id >= first_id_at(since))
        with self.transaction() as connection:
            for batch in _batches(keys):
                matching = connection.execute(query.where(columns.property.in_(batch)))
                newest |= {row[0]: row[1] for row in matching}
        return newest

    def add_sales(self, sales: Sequence[StoredSale]) -> list[bool]:
        """Store, in one transaction, the sales whose key and valuation are new. Says which were."""
        for _ in range(3):  # Another worker may store the same sale meanwhile.
            with suppress(sa.exc.IntegrityError), self.transaction() as connection:
                taken = set[str]()
                for column, batch in product((SALES.c.key, SALES.c.valuation_id), _batches(sales)):
                    values = [sale[column.name] for sale in batch if sale[column.name]]
                    taken.update(connection.scalars(sa.select(column).where(column.in_(values))))
                fresh = []
                for sale in sales:
                    marks = {sale["key"], sale["valuation_id"]} - {None}
                    fresh.append(not marks & taken)
                    taken |= marks
                if any(fresh):
                    connection.execute(SALES.insert(), list(compress(sales, fresh)))
                return fresh
        raise LogError("The valuation log is busy with the same sales. Send them again.")

    def sales(
        self, model: str, columns: Sequence[str], limit: int | None = None, *, scored: bool = False
    ) -> list[Any]:
        """These columns of a model's latest sales, newest first; or only of those with a
        valuation."""
        query = sa.select(*(SALES.c[name] for name in columns)).where(SALES.c.model == model)
        query = query.where(SALES.c.version.is_not(None)) if scored else query
        with self.transaction() as connection:
            return list(connection.execute(query.order_by(SALES.c.day.desc()).limit(limit)))

    def prune(self, wanted: LogFilter) -> tuple[int, int]:
        """Delete the valuations meant, and the sales likewise. Returns how many of each."""
        columns, valuations = SALES.c, 0
        of_sales = [columns.model == wanted.model] if wanted.model else []
        of_sales += (
            [columns.property == (property_key(wanted.property) or "")] if wanted.property else []
        )
        of_sales += [columns.received < time_of(first_id_at(wanted.end))] if wanted.end else []
        some = sa.select(VALUATIONS.c.id).where(*wanted.conditions()).limit(BATCH_ROWS)
        while True:
            with self.transaction() as connection:
                deletion = VALUATIONS.delete().where(VALUATIONS.c.id.in_(some))
                if not (count := connection.execute(deletion).rowcount):
                    return valuations, connection.execute(SALES.delete().where(*of_sales)).rowcount
                valuations += count

    def _select(
        self, *conditions: sa.ColumnElement[bool], limit: int | None = None
    ) -> list[dict[str, Any]]:
        query = (
            sa.select(VALUATIONS, SALES.c.value, SALES.c.day, SALES.c.received)
            .outerjoin(SALES, SALES.c.valuation_id == VALUATIONS.c.id)
            .where(*conditions)
            .order_by(VALUATIONS.c.id.desc())
            .limit(limit)
        )
        with self.transaction() as connection:
            return list(map(_published, connection.execute(query)))


def _published(row: Any) -> dict[str, Any]:
    sale = row.value and {
        "value": from_json(row.value),
        "date": date.fromordinal(row.day).isoformat(),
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
    }


def _batches(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[start : start + BATCH_ROWS] for start in range(0, len(items), BATCH_ROWS)]
