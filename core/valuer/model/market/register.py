"""Every property of a model's roll and sales, with its record."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.market.addresses import shown_address
from valuer.model.market.roll import Roll, as_of
from valuer.model.market.sales_table import NO_SALE, SalesTable
from valuer.model.market.word_index import Names, WordIndex
from valuer.schemas.fields import Schema

_DAY_SPAN = 1 << 22  # More than any ordinal day.


@dataclass(frozen=True, eq=False)
class Register:
    """Its entries are numbered: the rows of the roll, and then what only the sales know.

    An entry is a property, or else a building whose sales cannot be told apart.
    """

    roll: Roll
    is_building: Bools  # By entry.
    of_slots: Ints  # The entry of each slot of the `PropertyIndex`, or SHARED.
    of_sales: Ints  # The entry of each row of the table of sales, or UNKNOWN.
    words: WordIndex
    chance: Floats  # By field, the probability that two different properties agree in it.


@dataclass(frozen=True, eq=False)
class Records:
    """Reads the records of a register's entries."""

    schema: Schema
    sales: SalesTable
    roll: Roll
    of_sales: Ints

    def at(self, entries: Ints, days: Floats) -> tuple[Floats, Floats]:
        """Each entry's fields on a day, and the date of the sale that gave them.

        A field comes from the roll, or else from the latest sale up to that day. It is NaN if it
        has neither source, or describes only that sale. The date is NaN for the roll.
        """
        schema, rows = self.schema, self._latest_sales(entries, days)
        sold = np.where(rows == NO_SALE, np.nan, self.sales.days[rows])
        values = as_of(schema, self.sales.raw_features[rows, : len(schema.fields)], sold, days)
        values[rows == NO_SALE] = np.nan
        if (listed := entries < len(self.roll)).any():
            today = as_of(schema, self.roll.values[entries[listed]], self.roll.day, days[listed])
            values[listed], sold[listed] = np.where(np.isnan(today), values[listed], today), np.nan
        values[:, self._of_sale] = np.nan
        return values, sold

    def fields(self, values: Floats) -> dict[str, float | str | None]:
        """One record's fields by name, as a caller would send them."""
        pairs = zip(self.schema.fields, values.tolist(), strict=True)
        return {f.name: self.roll.decode(f, v) for f, v in pairs if f.name != self.schema.date}

    def names(self, entry: int) -> Names:
        """An entry's identifier and address, as the roll or else the latest sale spells them."""
        identifier = address = ""
        if entry < len(self.roll):
            identifier, address = self.roll.ids[entry], self.roll.addresses[entry]
        if not (identifier and address):
            for row in reversed(self.sales_of(entry).tolist()):
                identifier = identifier or (self.sales.ids[row] if self.sales.ids else "")
                address = address or (self.sales.addresses[row] if self.sales.addresses else "")
        return identifier, address

    def label(self, entry: int) -> dict[str, Any]:
        """An entry's `id` and `address`, as an answer gives them."""
        identifier, address = self.names(entry)
        return {"id": identifier or None, "address": shown_address(address)}

    def sales_of(self, entry: int) -> Ints:
        """An entry's rows in the table of sales, oldest first."""
        rows, keys = self._by_entry
        first, last = keys.searchsorted([entry * _DAY_SPAN, (entry + 1) * _DAY_SPAN])
        return rows[first:last]

    def _latest_sales(self, entries: Ints, days: Floats) -> Ints:
        rows, keys = self._by_entry
        slots = keys.searchsorted(entries * _DAY_SPAN + days.astype(np.int64), "right") - 1
        return np.where(
            (slots >= 0) & (self.of_sales[rows[slots]] == entries), rows[slots], NO_SALE
        )

    @cached_property
    def _by_entry(self) -> tuple[Ints, Ints]:
        """The rows of the sales by entry and date, and a key of each. The undated come first."""
        keys = self.of_sales * _DAY_SPAN + np.nan_to_num(self.sales.days).astype(np.int64)
        rows = np.argsort(keys, kind="stable")
        return rows, keys[rows]

    @cached_property
    def _of_sale(self) -> list[int]:
        fields = enumerate(self.schema.fields)
        return [p for p, f in fields if f.describes == "sale" or f.name == self.schema.date]
