"""Searches a model's register, and says why a property that was named cannot be valued from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import quote
from valuer.errors import Problem, UnknownModelError
from valuer.inference.subjects import BY_ADDRESS, BY_ID, Subjects
from valuer.model.inputs import valuation_days
from valuer.model.market.identity import address_keys
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.register import Records, Register
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import ADDRESS, Schema

MAX_CANDIDATES = 5


class Names(NamedTuple):
    """Each row's identifier and address, or "". A list is empty if the model has no such column."""

    identifiers: list[str]
    addresses: list[str]

    def of(self, row: int) -> tuple[str, str]:
        """One row's identifier and address."""
        identifiers, addresses = self
        return identifiers[row] if identifiers else "", addresses[row] if addresses else ""

    def take(self, rows: Sequence[int]) -> "Names":
        """Those of some rows."""
        return Names(*([texts[row] for row in rows] if texts else [] for texts in self))


@dataclass(frozen=True, eq=False)
class Directory:
    """What the model `name` knows of properties."""

    name: str
    schema: Schema
    sales: SalesTable | None  # None for a private model.
    index: PropertyIndex | None
    register: Register | None

    @cached_property
    def records(self) -> Records:
        """The register's records, or UnknownModelError that says why there are none."""
        if not (self.register and self.sales):
            raise UnknownModelError(self._why_not)
        return Records(self.schema, self.sales, self.register.roll, self.register.of_sales)

    @property
    def address_column(self) -> str:
        """What a message calls the address."""
        return self.schema.address[0] if len(self.schema.address) == 1 else ADDRESS

    def recorded(self, entries: Ints, days: Floats) -> tuple[Floats, Floats]:
        """As `Records.at`, but a building has only the fields that its homes share."""
        register, (values, sold) = self._register, self.records.at(entries, days)
        if (is_building := register.is_building[entries]).any():
            values[np.ix_(is_building, ~register.of_building)], sold[is_building] = np.nan, np.nan
        return values, sold

    def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        """The properties whose identifier or address is most like `query`, as JSON has them."""
        entries, exact = self._entries(query, limit), self._entry_of(query)
        schema, records, sales = self.schema, self.records, self.records.sales
        # A screened sale may be later than the model's last date.
        last_days = np.array([sales.days[records.sales_of(entry)[-1:]].sum() for entry in entries])
        days = valuation_days(np.full((len(entries), len(schema.fields)), np.nan), schema)
        values, _ = self.recorded(np.array(entries, np.int64), np.fmax(days, last_days))
        pairs = zip(entries, values, strict=True)
        return [self._describe(*pair) | {"exact": pair[0] == exact} for pair in pairs]

    def recorded_names(self, names: Names, subjects: Subjects | None) -> Names:
        """Some rows' names. A known property's record gives those that are blank, and the spelling
        of the one that was matched."""
        if not subjects:
            return names
        known, schema = Names(*map(list, names)), self.schema
        for row, entry, by in np.column_stack(subjects[:3])[subjects.used].tolist():
            respelled = by == BY_ID or schema.id in schema.address, by == BY_ADDRESS
            for texts, recorded, wins in zip(
                known, self.records.names(entry), respelled, strict=True
            ):
                if texts and recorded and (wins or not texts[row].strip()):
                    texts[row] = recorded
        return known

    def from_records(self, subjects: Subjects | None) -> dict[int, dict[str, float | str | None]]:
        """By row, the fields that its record filled in, as a caller would send them."""
        filled: dict[int, dict[str, float | str | None]] = {}
        if subjects:
            for slot, position in np.argwhere(subjects.from_record).tolist():
                field, row = self.schema.fields[position], int(subjects.rows[slot])
                value = self.records.roll.decode(field, float(subjects.recorded[slot, position]))
                filled.setdefault(row, {})[field.name] = value
        return filled

    def unknown(self, identifier: str, address: str, *, shared: bool, search: bool) -> Problem:
        """The refusal of a name that no property has, or of an address that is `shared`."""
        by_id = bool(identifier) and self.schema.id not in self.schema.address and not shared
        named = quote(identifier if by_id else " ".join(address.split()))
        fault = f"No property has the {'identifier' if by_id else 'address'} {named}."
        if shared:
            fault = f"Several homes share the address {named}."
        entries = self._entries(address or identifier, MAX_CANDIDATES) if search else []
        candidates = tuple(map(self.records.label, entries))
        offered = "; ".join(
            " at ".join(map(quote, dict.fromkeys(filter(None, candidate.values()))))
            for entry, candidate in zip(entries, candidates, strict=True)
            if not (shared and self._register.is_building[entry])
        )
        advice = (
            f"Did you mean {offered}? If not, give its fields." if offered else "Give its fields."
        )
        kind = "ambiguous_property" if shared else "unknown_property"
        return Problem((self._column(by_id),), f"{fault} {advice}", kind, candidates)

    def no_record(self, identifier: str, address: str, *, used: bool) -> Problem:
        """The refusal of a known property whose record is too empty, or could not be `used`."""
        named = quote(identifier or " ".join(address.split()))
        fault = f"The fields describe another property than {named}, so its record is not used."
        if used:
            fault = f"Too few fields of {named} were on record by the valuation date."
        return Problem((self._column(bool(identifier)),), f"{fault} Give its fields.", "no_record")

    def no_register(self) -> Problem:
        """The refusal of a row that has only a name, by a model without a register."""
        column = self._column(bool(self.schema.id))
        return Problem((column,), f"{self._why_not} Give the property's fields.", "no_record")

    @property
    def _register(self) -> Register:
        if not self.register:
            raise UnknownModelError(self._why_not)
        return self.register

    @property
    def _why_not(self) -> str:
        if self.sales:
            return (
                f"{self.name} was stored by an earlier release, with no register. Train it again."
            )
        return f"{self.name} is private, and keeps no record of any property."

    def _column(self, by_id: bool) -> str:
        return str(self.schema.id) if by_id else self.address_column

    def _entry_of(self, name: str) -> int | None:
        """The entry of the property that has this identifier or address, if just one has."""
        register, index = self._register, self.index
        assert index
        slots = np.concatenate([index.slots_by_id([name]), index.slots(address_keys([name]))])
        return next((int(e) for e in register.of_slots[slots[slots >= 0]] if e >= 0), None)

    def _describe(self, entry: int, values: Floats) -> dict[str, Any]:
        """An entry with the `values` of its record."""
        records, is_building = self.records, bool(self._register.is_building[entry])
        rows, label, last_sale = records.sales_of(entry), records.label(entry), None
        if not is_building and len(rows := rows[records.sales.usable[rows]]):
            sale = records.sales.describe(int(rows[-1]), self.schema)
            last_sale = {key: sale[key] for key in ("sale_id", "date", "value")}
        building = is_building or self._entry_of(label["id"] or label["address"] or "") != entry
        return label | {
            "fields": records.fields(values),
            "last_sale": last_sale,
            "building": building,
        }

    def _entries(self, query: str, limit: int) -> list[int]:
        exact = self._entry_of(query)
        near = self._register.words.search(query, limit, self.records.names)
        return [*dict.fromkeys(near if exact is None else [exact, *near])][:limit]
