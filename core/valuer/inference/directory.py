"""Searches a model's register, and says why a property that was named cannot be valued from it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valuer.base.text import quote
from valuer.errors import Problem, UnknownModelError
from valuer.inference.subjects import Subjects
from valuer.model.artifact import Artifact
from valuer.model.inputs import valuation_days
from valuer.model.market.identity import address_keys, text_keys
from valuer.model.market.register import Records, Register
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


class Directory:
    def __init__(self, name: str, schema: Schema, artifact: Artifact) -> None:
        self._name, self._schema, self._artifact = name, schema, artifact

    @cached_property
    def records(self) -> Records:
        """The register's records, or UnknownModelError that says why there are none."""
        register = self._register
        return Records(self._schema, self._artifact.market.sales, register.roll, register.of_sales)

    def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        """The properties whose identifier or address is most like `query`, as JSON has them."""
        exact = self._entry_of(query)
        return [self._describe(e) | {"exact": e == exact} for e in self._entries(query, limit)]

    def _entry_of(self, identifier: str) -> int | None:
        """The entry of the property that has this identifier or address, if just one has."""
        register, index = self._register, self._artifact.properties
        assert index
        slots = index.slots(np.r_[text_keys([identifier]), address_keys([identifier])])
        return next((int(e) for e in register.of_slots[slots[slots >= 0]] if e >= 0), None)

    def _describe(self, entry: int) -> dict[str, Any]:
        """An entry with its latest record. A building has the fields that all its sales share."""
        schema, records, sales = self._schema, self.records, self._artifact.market.sales
        rows, undated = records.sales_of(entry), np.full((1, len(schema.fields)), np.nan)
        days = np.fmax(valuation_days(undated, schema), sales.days[rows[-1:]].sum())
        [values], _ = records.at(np.array([entry]), days)
        rows, last_sale = rows[sales.usable[rows]], None
        if self._register.is_building[entry]:
            lasting = sales.raw_features[rows][:, schema.lasting]
            values[np.array(schema.lasting)[(lasting != lasting[:1]).any(axis=0)]] = np.nan
        elif len(rows):
            sale = sales.describe(int(rows[-1]), schema)
            last_sale = {key: sale[key] for key in ("sale_id", "date", "value")}
        label = records.label(entry)
        building = self._entry_of(label["id"] or label["address"] or "") != entry
        return label | {
            "fields": records.fields(values),
            "last_sale": last_sale,
            "building": building,
        }

    def recorded_names(self, names: Names, subjects: Subjects | None) -> Names:
        """Some rows' names, with those of the register for each that is of a known property."""
        if not subjects:
            return names
        known = Names(*map(list, names))
        for row, entry in np.c_[subjects.rows, subjects.entries][subjects.used].tolist():
            for texts, recorded in zip(known, self.records.names(entry), strict=True):
                if texts and recorded:
                    texts[row] = recorded
        return known

    def from_records(self, subjects: Subjects | None) -> dict[int, dict[str, float | str | None]]:
        """By row, the fields that its record filled in, as a caller would send them."""
        filled: dict[int, dict[str, float | str | None]] = {}
        if subjects:
            for slot, position in np.argwhere(subjects.from_record).tolist():
                field, value = (
                    self._schema.fields[position],
                    float(subjects.recorded[slot, position]),
                )
                its_own = filled.setdefault(int(subjects.rows[slot]), {})
                its_own[field.name] = self.records.roll.decode(field, value)
        return filled

    def unknown(self, identifier: str, address: str, *, shared: bool, search: bool) -> Problem:
        """The refusal of a name that no property has, or of an address that is `shared`."""
        by_id = bool(identifier) and self._schema.id not in self._schema.address and not shared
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
        column = self._column(bool(self._schema.id))
        return Problem((column,), f"{self._why_not} Give the property's fields.", "no_record")

    @property
    def _register(self) -> Register:
        if not self._artifact.register:
            raise UnknownModelError(self._why_not)
        return self._artifact.register

    @property
    def _why_not(self) -> str:
        if self._artifact.sales:
            return (
                f"{self._name} was stored by an earlier release, with no register. Train it again."
            )
        return f"{self._name} is private, and keeps no record of any property."

    def _column(self, by_id: bool) -> str:
        schema = self._schema
        return (
            str(schema.id) if by_id else schema.address[0] if len(schema.address) == 1 else ADDRESS
        )

    def _entries(self, query: str, limit: int) -> list[int]:
        exact, near = (
            self._entry_of(query),
            self._register.words.search(query, limit, self.records.names),
        )
        return [*dict.fromkeys(near if exact is None else [exact, *near])][:limit]
