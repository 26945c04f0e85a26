"""Finds the property that each row is of, and fills its blank fields from the record."""

from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.errors import Problem
from valuer.inference.directory import Directory, Names
from valuer.inference.linkage import Linkage
from valuer.inference.subjects import BY_ADDRESS, BY_ID, BY_PLACE, Subjects, as_inputs
from valuer.inference.warnings import Warnings, two_properties
from valuer.model.inputs import NO_PROPERTY, valuation_days
from valuer.model.market.identity import SHARED, UNKNOWN, address_keys, text_keys
from valuer.schemas.options import Options

# Finding candidates is slow, so only so many rows of a batch get them, or this share if it is more.
SEARCHED_ROWS, SEARCHED_SHARE = 50, 0.1


class Resolved(NamedTuple):
    """`refusals` and `warnings` are by row."""

    values: Floats
    properties: Ints | None  # Each row's number in the table of sales, or NO_PROPERTY.
    subjects: Subjects | None
    refusals: dict[int, Problem]
    warnings: Warnings


class Resolver:
    """Tries a row's identifier, then its address, then its exact place and fields."""

    def __init__(self, directory: Directory) -> None:
        self.directory, self._schema = directory, directory.schema
        self._index, self._register = directory.index, directory.register
        self._linkage = Linkage(directory.schema, directory.register)

    def resolve(self, values: Floats, names: Names, options: Options) -> Resolved:
        """`values` has a column per field, and NaN where a row gave none."""
        if (slots := self._slots(values, names)) is None:
            return Resolved(values, None, None, {}, {})
        assert self._index
        if slots.max() == UNKNOWN and not np.isnan(values[:, self._linkage.counted]).any():
            return Resolved(values, None, None, {}, {})
        numbers = np.where(slots >= 0, self._index.numbers[slots], NO_PROPERTY)
        if not self._register:
            properties = numbers[(numbers >= 0).argmax(axis=0), np.arange(len(values))]
            lacking = self._linkage.has_no_field(values) & self._linkage.has_blanks(values)
            bare = [] if options.allow_missing else np.flatnonzero(lacking).tolist()
            refusals = {r: self.directory.no_register() for r in bare if any(names.of(r))}
            return Resolved(values, properties, None, refusals, {})
        entries = np.where(slots >= 0, self._register.of_slots[slots], UNKNOWN)
        subjects = self._subjects(values, names, entries, options)
        rows, filled = subjects.rows, self._filled(values, subjects, entries)
        properties = np.full(len(values), NO_PROPERTY)
        # The fields of another property than the one named may still be known by their place.
        properties[rows] = numbers[np.where(subjects.used, subjects.matched_by, BY_PLACE), rows]
        refusals, warnings = self._refusals(filled, names, entries, subjects, options), {}
        by_id, by_address = entries[BY_ID], entries[BY_ADDRESS]
        for row in np.flatnonzero(
            (by_id >= 0) & (by_address >= 0) & (by_id != by_address)
        ).tolist():
            warnings[row] = [drawn := two_properties(str(self._schema.id), *names.of(row))]
            if self._linkage.has_few_fields(values[[row]])[0]:
                refusals[row] = Problem((drawn["field"],), drawn["message"], "ambiguous_property")
        return Resolved(filled, properties, subjects if len(rows) else None, refusals, warnings)

    def warm_up(self) -> None:
        """Run the kernels of a look-up, and sort the records."""
        if self._index:
            self._index.slots(text_keys(["0"]))
        if self._register:
            self.directory.records.sales_of(0)

    def can_fill(self, names: Names, has_column: list[bool]) -> bool:
        """Whether records may stand in for the fields that a table has no column for."""
        if not (self._index and self._register):
            return False
        if self._linkage.has_few_fields(np.where([has_column], 0.0, np.nan))[0]:
            return True
        keys = np.r_[text_keys(names.identifiers), address_keys(names.addresses)]
        return not len(self._index.checked) and bool((self._index.slots(keys) >= 0).any())

    def _slots(self, values: Floats, names: Names) -> Ints | None:
        """Three rows: each row's slot in the index BY_ID, BY_ADDRESS and BY_PLACE. None if no row
        has a name or a known place, which is found out quickly."""
        if not ((index := self._index) and len(index.hashes)):
            return None
        by_place = index.slots_by_place(values) if len(index.home_fields) else None
        has_ids = any(names.identifiers) and self._schema.id not in self._schema.address
        has_addresses = any(names.addresses)
        if not (has_ids or has_addresses or (by_place is not None and (by_place >= 0).any())):
            return None
        slots = np.full((3, len(values)), UNKNOWN)
        if by_place is not None:
            slots[BY_PLACE] = by_place
        if has_addresses:
            slots[BY_ADDRESS] = index.slots(address_keys(names.addresses))
        if has_ids:
            slots[BY_ID] = index.slots(text_keys(names.identifiers))
        if has_ids and len(index.checked):  # A row with few fields plainly relies on the record.
            relies = self._linkage.has_few_fields(values) & bool(self._register)
            slots[BY_ID, ~(relies | index.agrees(slots[BY_ID], values))] = UNKNOWN
        return slots

    def _subjects(self, values: Floats, names: Names, entries: Ints, options: Options) -> Subjects:
        """The rows that match an entry, each set against its record."""
        rows = np.flatnonzero((entries >= 0).any(axis=0))
        matched_by, given = (entries[:, rows] >= 0).argmax(axis=0), values[rows]
        days, matched = (
            valuation_days(given, self._schema, options.as_of),
            entries[matched_by, rows],
        )
        recorded, record_days = self.directory.records.at(matched, days)
        readable = as_inputs(self._schema, recorded)
        differs = self._linkage.differences(given, readable)
        used = ~self._linkage.is_another(given, readable, differs)
        from_record = np.isnan(given) & ~np.isnan(recorded) & used[:, None]
        subjects = Subjects(
            rows, matched, matched_by, recorded, record_days, from_record, differs, used
        )
        if not matched_by.any():
            return subjects
        return subjects.take(
            self._stands(subjects, names, entries, self._linkage.is_exact(given, differs))
        )

    def _stands(self, subjects: Subjects, names: Names, entries: Ints, exact: Bools) -> Bools:
        """Whether each match stands. `exact` says whether its fields are all the record's.

        One by place must be exact, and the row must have no other address. One by address must be
        exact if the row has another identifier, unless that may be the caller's own `id`.
        """
        stands, names_of = exact | (subjects.matched_by != BY_PLACE), self.directory.records.names
        has_identifier = self._schema.has_identifier and self._schema.id != "id"
        for slot, (row, entry, by) in enumerate(
            zip(*(part.tolist() for part in subjects[:3]), strict=True)
        ):
            identifier, address = names.of(row)
            if by == BY_PLACE and address and entries[BY_ADDRESS, row] != SHARED:
                stands[slot] &= not names_of(entry)[1]
            elif by == BY_ADDRESS and identifier and has_identifier:
                stands[slot] = exact[slot] or not names_of(entry)[0]
        return np.asarray(stands)

    def _filled(self, values: Floats, subjects: Subjects, entries: Ints) -> Floats:
        """The values with the records' in their blanks, and with a known address as recorded."""
        rows, readable = subjects.rows, as_inputs(self._schema, subjects.recorded)
        at_address = subjects.used & (entries[BY_ADDRESS, rows] == subjects.entries)
        respelled = at_address[:, None] & self._linkage.of_address & ~np.isnan(readable)
        filled = values.copy()
        filled[rows] = np.where(subjects.from_record | respelled, readable, values[rows])
        return filled

    def _refusals(
        self, values: Floats, names: Names, entries: Ints, subjects: Subjects, options: Options
    ) -> dict[int, Problem]:
        """Why some rows that rely on a record cannot be valued. `values` are filled already."""
        lacking, refusals = self._linkage.has_no_field(values), dict[int, Problem]()
        if not options.allow_missing:
            lacking |= self._linkage.has_few_fields(values) & self._linkage.has_blanks(values)
        for row in np.flatnonzero(lacking).tolist():
            if (slot := subjects.rows.searchsorted(row)) < len(subjects.rows) and subjects.rows[
                slot
            ] == row:
                refusals[row] = self.directory.no_record(*names.of(row), used=subjects.used[slot])
            elif any(names.of(row)):
                refusals[row] = self.directory.unknown(
                    *names.of(row),
                    shared=entries[BY_ADDRESS, row] == SHARED,
                    search=len(refusals) < max(SEARCHED_ROWS, SEARCHED_SHARE * len(values)),
                )
        return refusals
