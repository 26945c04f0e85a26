"""Finds the property that each row is of, and fills its blank fields from the record."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.errors import Problem
from valuer.inference.directory import Directory, Names
from valuer.inference.linkage import Linkage
from valuer.inference.subjects import BY_ADDRESS, BY_ID, BY_PLACE, Subjects, as_inputs
from valuer.inference.warnings import WarningDict, Warnings, other_name
from valuer.model.inputs import NO_PROPERTY, valuation_days
from valuer.model.market.addresses import address_words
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
        self._required = np.array([not field.optional for field in self._schema.fields])
        self._trusts_id = self._schema.has_identifier and self._schema.id != "id"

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
        refusals = self._refusals(filled, names, entries, subjects, options)
        warnings = {row: [worded] for row, worded in self._other_names(names, entries, subjects)}
        for row, [worded] in warnings.items():  # Only a row's own fields could tell the two apart.
            if entries[:BY_PLACE, row].min() >= 0 and self._linkage.has_few_fields(values[[row]]):
                refusals[row] = Problem((worded["field"],), worded["message"], "ambiguous_property")
        return Resolved(filled, properties, subjects if len(rows) else None, refusals, warnings)

    def warm_up(self) -> None:
        """Run the kernels of a look-up, and sort the records."""
        if self._index:
            self._index.slots(text_keys(["0"]))
        if self._register and len(self._register.is_building):
            self.directory.recorded(np.zeros(1, np.int64), np.zeros(1))
            self.directory.records.names(0)

    def can_fill(self, names: Names, has_column: list[bool]) -> bool:
        """Whether records may stand in for the fields that a table has no column for."""
        if not (self._index and self._register):
            return False
        if self._linkage.has_few_fields(np.where([has_column], 0.0, np.nan))[0]:
            return True
        slots = np.r_[
            self._by_id(names.identifiers), self._index.slots(address_keys(names.addresses))
        ]
        return not len(self._index.checked) and bool((slots >= 0).any())

    def _by_id(self, identifiers: list[str]) -> Ints:
        """Each identifier's slot. An older model keeps its numbers, so it needs the marks."""
        assert self._index
        if self._register:
            return self._index.slots_by_id(identifiers)
        return self._index.slots(text_keys(identifiers))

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
            slots[BY_ID] = self._by_id(names.identifiers)
        if has_ids and len(index.checked):  # A row with few fields plainly relies on the record.
            relies = self._linkage.has_few_fields(values) & bool(self._register)
            slots[BY_ID, ~(relies | index.agrees(slots[BY_ID], values))] = UNKNOWN
        return slots

    def _subjects(self, values: Floats, names: Names, entries: Ints, options: Options) -> Subjects:
        """The rows that match an entry, each set against its record."""
        rows = np.flatnonzero((entries >= 0).any(axis=0))
        matched_by, given = (entries[:, rows] >= 0).argmax(axis=0), values[rows]
        matched = entries[matched_by, rows]
        days = valuation_days(given, self._schema, options.as_of)
        recorded, record_days = self.directory.recorded(matched, days)
        differs = self._linkage.differences(given, recorded)
        used = ~self._linkage.is_another(given, recorded, differs)
        from_record = np.isnan(given) & ~np.isnan(recorded) & used[:, None]
        if self._schema.strata:  # A plot does not have the rooms of the house that stood on it.
            from_record &= ~differs[:, [self._schema.strata_position]] | self._required
        subjects = Subjects(
            rows, matched, matched_by, recorded, record_days, from_record, differs, used
        )
        stands = self._stands(subjects, given, names, entries) if matched_by.any() else None
        return subjects if stands is None or stands.all() else subjects.take(stands)

    def _stands(self, subjects: Subjects, given: Floats, names: Names, entries: Ints) -> Bools:
        """Whether each match stands, by the fields that were `given`.

        One by place needs all the fields to agree, and no other address in the row. So does one by
        address, if the row has another identifier that cannot be the caller's own `id`. One with a
        building stands only to add the building's fields to those of a home.
        """
        assert self._register
        exact, names_of = (
            self._linkage.is_exact(given, subjects.differs),
            self.directory.records.names,
        )
        stands = exact | (subjects.matched_by != BY_PLACE)
        if not any(names.addresses):
            return np.asarray(stands)
        for slot, (row, entry, by) in enumerate(np.column_stack(subjects[:3]).tolist()):
            identifier, address = names.of(row)
            if by == BY_PLACE and address and entries[BY_ADDRESS, row] != SHARED:
                stands[slot] &= not names_of(entry)[1]
            elif by == BY_ADDRESS and identifier and self._trusts_id:
                stands[slot] = exact[slot] or not names_of(entry)[0]
        adds = subjects.from_record.any(axis=1) & ~self._linkage.has_no_field(given)
        return np.asarray(stands & (adds | ~self._register.is_building[subjects.entries]))

    def _filled(self, values: Floats, subjects: Subjects, entries: Ints) -> Floats:
        """The values with the records' in their blanks, and with a known address as recorded."""
        rows, taken = subjects.rows, subjects.from_record
        if self._schema.address:
            at_address = subjects.used & (entries[BY_ADDRESS, rows] == subjects.entries)
            taken = taken | (
                at_address[:, None] & self._linkage.of_address & ~np.isnan(subjects.recorded)
            )
        if not taken.any():
            return values
        filled = values.copy()
        filled[rows] = np.where(taken, as_inputs(self._schema, subjects.recorded), values[rows])
        return filled

    def _other_names(
        self, names: Names, entries: Ints, subjects: Subjects
    ) -> Iterator[tuple[int, WarningDict]]:
        """A warning for each row whose identifier or address is not that of its subject.

        An address may have more words than the record's, such as a town, or fewer.
        """
        assert self._register
        records, schema, is_building = (
            self.directory.records,
            self._schema,
            self._register.is_building,
        )
        for by, texts in enumerate(names):
            if not any(texts) or (by == BY_ID and not self._trusts_id):
                continue
            doubtful = subjects.used & (entries[by, subjects.rows] != subjects.entries)
            for row, entry in np.column_stack(subjects[:2])[doubtful].tolist():
                if not (texts[row].strip() and (recorded := records.names(entry))[by]):
                    continue
                fewer, more = sorted(
                    ({*address_words(t)} for t in (texts[row], recorded[by])), key=len
                )
                is_known = entries[by, row] >= 0 and not is_building[entries[by, row]]
                if by == BY_ID or is_known or not fewer <= more:
                    column = str(schema.id) if by == BY_ID else self.directory.address_column
                    yield row, other_name(column, texts[row], *recorded)

    def _refusals(
        self, filled: Floats, names: Names, entries: Ints, subjects: Subjects, options: Options
    ) -> dict[int, Problem]:
        """Why some rows that rely on a record cannot be valued."""
        assert self._register
        linkage, refusals = self._linkage, dict[int, Problem]()
        if not np.isnan(filled[:, linkage.counted]).any() and subjects.used.all():
            return refusals
        lacking, slots = linkage.has_no_field(filled), np.full(len(filled), UNKNOWN)
        slots[subjects.rows] = np.arange(len(subjects.rows))
        if not options.allow_missing:
            relies = linkage.has_few_fields(filled)
            relies[subjects.rows] &= ~self._register.is_building[subjects.entries]
            relies[subjects.rows] |= ~subjects.used
            lacking |= relies & np.isnan(filled[:, self._required]).any(axis=1)
        most = max(SEARCHED_ROWS, SEARCHED_SHARE * len(filled))
        for row in np.flatnonzero(lacking).tolist():
            if slots[row] >= 0:
                refusals[row] = self.directory.no_record(
                    *names.of(row), used=subjects.used[slots[row]]
                )
            elif any(names.of(row)):
                entry = entries[BY_ADDRESS, row]
                shared = entry == SHARED or (entry >= 0 and self._register.is_building[entry])
                refusals[row] = self.directory.unknown(
                    *names.of(row), shared=shared, search=len(refusals) < most
                )
        return refusals
