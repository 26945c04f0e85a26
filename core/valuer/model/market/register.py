"""Every property of a model's roll and sales, with its record."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.jit import kernel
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
    of_building: Bools  # By field, whether the homes of a building share it, as they do its place.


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
        schema, sales, (rows, keys) = self.schema, self.sales, self._by_entry
        firsts = entries * _DAY_SPAN
        ends = keys.searchsorted(firsts + days.astype(np.int64), "right")
        values, sold = _latest_sales(
            firsts, ends, rows, keys, sales.raw_features, sales.days, self._lasts
        )
        values = as_of(schema, values, sold, days)
        if len(self.roll) and (listed := entries < len(self.roll)).any():
            today = as_of(schema, self.roll.values[entries[listed]], self.roll.day, days[listed])
            values[listed] = np.where(np.isnan(today) | ~self._lasts, values[listed], today)
            sold[listed] = np.nan
        return values, sold

    def fields(self, values: Floats) -> dict[str, float | str | None]:
        """One record's fields by name, as a caller would send them."""
        pairs = zip(self.schema.fields, values.tolist(), strict=True)
        return {f.name: self.roll.decode(f, v) for f, v in pairs if f.name != self.schema.date}

    def names(self, entry: int) -> Names:
        """An entry's identifier and address, as the roll or else the latest sale spells them."""
        identifier, address = "", ""
        if entry < len(self.roll):
            identifier, address = self.roll.ids[entry], self.roll.addresses[entry]
        if entry < len(self._named_rows):
            with_id, with_address = self._named_rows[entry].tolist()
            identifier = identifier or (self.sales.ids[with_id] if with_id >= 0 else "")
            address = address or (self.sales.addresses[with_address] if with_address >= 0 else "")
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

    @cached_property
    def _named_rows(self) -> Ints:
        """By entry, its latest sale with an identifier, and with an address; or NO_SALE."""
        newest_first = self._by_entry[0][::-1]
        newest_first = newest_first[self.of_sales[newest_first] >= 0]
        latest = np.full((self.of_sales.max() + 1, 2), NO_SALE)
        for column, texts in enumerate([self.sales.ids, self.sales.addresses]):
            if texts:
                rows = newest_first[np.array(list(map(bool, texts)))[newest_first]]
                entries, first = np.unique(self.of_sales[rows], return_index=True)
                latest[entries, column] = rows[first]
        return latest

    @cached_property
    def _by_entry(self) -> tuple[Ints, Ints]:
        """The rows of the sales by entry and date, and a key of each. The undated come first."""
        keys = self.of_sales * _DAY_SPAN + np.nan_to_num(self.sales.days).astype(np.int64)
        rows = np.argsort(keys, kind="stable")
        return rows, keys[rows]

    @cached_property
    def _lasts(self) -> Bools:
        """By field, whether it outlasts one sale."""
        schema = self.schema
        return np.array([f.describes != "sale" and f.name != schema.date for f in schema.fields])


@kernel
def _latest_sales(
    firsts: Ints,
    ends: Ints,
    rows: Ints,
    keys: Ints,
    raw_features: Floats,
    sale_days: Floats,
    wanted: Bools,
) -> tuple[Floats, Floats]:
    """The `wanted` fields and the date of the sale before each of `ends`, or NaN where that sale's
    key is less than the entry's first."""
    values, sold = np.full((len(ends), len(wanted)), np.nan), np.full(len(ends), np.nan)
    for slot in range(len(ends)):
        latest = ends[slot] - 1
        if latest >= 0 and keys[latest] >= firsts[slot]:
            sold[slot] = sale_days[rows[latest]]
            for field in range(len(wanted)):
                if wanted[field]:
                    values[slot, field] = raw_features[rows[latest], field]
    return values, sold
