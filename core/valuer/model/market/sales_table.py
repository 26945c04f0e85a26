"""The one table of a model's sales. Searches and sums refer to its rows by number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.inputs import ModelInputs, model_inputs
from valuer.model.market import identity
from valuer.model.market.addresses import shown_address
from valuer.model.market.identity import (
    ADDRESS,
    HOME,
    IDENTIFIER,
    NO_KEY,
    combine,
    is_unique,
    occurrences,
    owner_keys,
)
from valuer.model.market.streets import street_codes
from valuer.schemas.fields import Schema

NO_SALE = -1
CORRECTED = "a later row for the same sale"  # An excluded reason.

Texts = tuple[str, ...]  # One for each row, or empty if no row has one.


class Match(NamedTuple):
    """How some other sales stand to those of a table."""

    added: Ints  # Their rows that are neither in the table nor repeats of an earlier row.
    corrected: dict[int, int]  # The table's rows that are replaced, each with its added row.
    conflicting: Ints  # Added rows that disagree with another on one sale, and so replace none.


@dataclass(frozen=True, eq=False)
class SalesTable:
    """Rows are only ever appended. One with an excluded reason is known, but is no evidence."""

    raw_features: Floats
    prices: Floats  # The target, or its label's index where it has no number.
    days: Floats  # The sale dates, which are NaN where unknown.
    keys: Ints  # As `identity.property_keys` makes them.
    properties: Ints  # Rows that must not be each other's evidence share a number, from 0 up.
    streets: Floats  # As `street_codes` gives them, or no column if the schema has no use for them.
    ids: Texts = ()
    addresses: Texts = ()  # As `addresses.joined_address` makes them.
    deeds: Texts = ()  # The cells of the column that identifies a sale.
    excluded_reasons: Texts = ()
    shown: Mapping[str, Texts] = field(default_factory=dict)  # Carried along, but not fitted.

    @classmethod
    def of(
        cls,
        schema: Schema,
        raw_features: Floats,
        prices: Floats,
        ids: Sequence[str | None] = (),
        addresses: Sequence[str] = (),
    ) -> "SalesTable":
        """Some sales with their keys. Until they are grouped, each has its own property number."""
        position, count = schema.date_position, len(prices)
        days = np.full(count, np.nan) if position is None else raw_features[:, position].copy()
        keys = identity.property_keys(schema, raw_features, ids, addresses)
        texts = tuple(text or "" for text in ids), tuple(addresses)
        streets = np.zeros((count, 0))
        if schema.located_by_street:
            streets = street_codes(addresses or [""] * count)
        return cls(raw_features, prices, days, keys, np.arange(count), streets, *texts)

    def __len__(self) -> int:
        return len(self.prices)

    @cached_property
    def usable(self) -> Bools:
        """Whether each row is evidence."""
        return np.asarray(self._reasons == "")

    @cached_property
    def current(self) -> Bools:
        """Whether each row stands for its sale, because no later row has corrected it."""
        return np.asarray(self._reasons != CORRECTED)

    @cached_property
    def sale_ids(self) -> Texts:
        """Each sale's own identifier if no other has it, or else a key of its property and date.

        A corrected sale hands its id on to the row that corrects it.
        """
        # Later sales may show an address to be a building's, so the key allows for that always.
        current, owners = self.current * 1, owner_keys(self.keys, np.ones(len(self), np.bool_))
        sales = combine(owners, self.days, current)
        keys = combine(owners, self.days, occurrences(sales)).view(np.uint64)
        named = (self._deed_keys != NO_KEY) & is_unique(combine(self._deed_keys, current))
        return tuple(
            self.deeds[r] if named[r] else f"{k:016x}" for r, k in enumerate(keys.tolist())
        )

    def inputs(self, schema: Schema) -> ModelInputs:
        """The sales as a model reads them, each at its own date."""
        streets = self.streets if schema.located_by_street else None
        return model_inputs(self.raw_features, schema, self.properties, streets)

    def repeats(self, sources: Ints | None = None) -> Bools:
        """Whether each row gives an earlier row's sale again. `sources` has a key for each file.

        In a building, equal rows of one file are different sales.
        """
        in_building = identity.in_building(self.keys, self.days)
        owners = owner_keys(self.keys, in_building)
        return np.asarray(occurrences(self._priced(owners, sources, in_building)) > 0)

    def contains(self, other: "SalesTable") -> Bools:
        """Whether each of `other` is a usable sale here, at its price, by identifier or fields."""
        by_property, by_home = self._find(other, None, *self._in_buildings(other))
        return np.asarray(
            np.r_[self.usable, False][np.where(by_property < 0, by_home, by_property)]
        )

    def match(self, other: "SalesTable", sources: Ints | None = None) -> Match:
        """Which of `other` are new, and which of these they correct. `sources` is as in `repeats`.

        Two rows that are alike but for their identifiers, or their addresses, are different sales.
        """
        ours_shared, theirs_shared = self._in_buildings(other)
        by_property, by_home = self._find(other, sources, ours_shared, theirs_shared)
        for column in (IDENTIFIER, ADDRESS):
            ours, theirs = np.r_[self.keys[:, column], NO_KEY][by_home], other.keys[:, column]
            by_home[(ours != NO_KEY) & (theirs != NO_KEY) & (ours != theirs)] = NO_SALE
        owners = owner_keys(other.keys, theirs_shared)
        distinct = occurrences(other._priced(owners, sources, theirs_shared)) == 0
        added = distinct & (by_property == NO_SALE) & (by_home == NO_SALE)
        ours = self._sale_keys(self.current & ~ours_shared)
        theirs = other._sale_keys(distinct & ~theirs_shared)
        repeated = ~is_unique(theirs.ravel()).reshape(theirs.shape) & (theirs != NO_KEY)
        conflicting = added & repeated.any(axis=1)
        rows = np.flatnonzero(added & ~conflicting).tolist()
        by_key = {key: row for row in rows for key in theirs[row].tolist() if key != NO_KEY}
        pairs = np.argwhere(np.isin(ours, list(by_key))).tolist()
        corrected = {row: by_key[ours[row, column]] for row, column in pairs}
        return Match(np.flatnonzero(added), corrected, np.flatnonzero(conflicting))

    def append(self, other: "SalesTable", sources: Ints | None = None) -> "SalesTable":
        """The table with those of `other` that are new. A sale that they correct is excluded."""
        added, corrected, _ = self.match(other, sources)
        return self.excluding(dict.fromkeys(corrected, CORRECTED)).joined(other.take(added))

    def joined(self, other: "SalesTable") -> "SalesTable":
        """Both tables' rows. A row of `other` takes the number that its property has here."""
        keys, days, count = np.r_[self.keys, other.keys], np.r_[self.days, other.days], len(self)
        numbers = np.r_[
            self.properties, self.properties.max(initial=-1) + 1 + np.arange(len(other))
        ]
        numbers[count:] = numbers[identity.property_numbers(keys, days)[count:]]

        def texts(ours: Texts, theirs: Texts) -> Texts:
            return (
                (ours or ("",) * count) + (theirs or ("",) * len(other)) if ours or theirs else ()
            )

        return SalesTable(
            np.r_[self.raw_features, other.raw_features], np.r_[self.prices, other.prices],
            days, keys, numbers, np.r_[self.streets, other.streets],
            texts(self.ids, other.ids), texts(self.addresses, other.addresses),
            texts(self.deeds, other.deeds), texts(self.excluded_reasons, other.excluded_reasons),
            {name: texts(cells, other.shown.get(name, ())) for name, cells in self.shown.items()},
        )  # fmt: skip

    def excluding(self, reasons: Mapping[int, str]) -> "SalesTable":
        """The table with an excluded reason for some more rows, given by row."""
        every = (str(reasons.get(row, old)) for row, old in enumerate(self._reasons))
        return replace(self, excluded_reasons=tuple(every)) if reasons else self

    def take(self, rows: Ints, *, with_texts: bool = True) -> "SalesTable":
        """Some rows. Fitting needs none of their texts, which are slow to copy."""

        def texts(cells: Texts) -> Texts:
            return tuple(map(cells.__getitem__, rows.tolist())) if cells and with_texts else ()

        return SalesTable(
            self.raw_features[rows], self.prices[rows], self.days[rows], self.keys[rows],
            self.properties[rows], self.streets[rows], texts(self.ids), texts(self.addresses),
            texts(self.deeds), texts(self.excluded_reasons),
            {name: texts(cells) for name, cells in self.shown.items()},
        )  # fmt: skip

    def redacted(self, kept: Sequence[int] = ()) -> "SalesTable":
        """For a private model: only the property numbers and the `kept` fields."""
        raw_features = np.full((len(self), max(kept, default=-1) + 1), np.nan)
        raw_features[:, list(kept)] = self.raw_features[:, list(kept)]
        blanks, keys = np.full(len(self), np.nan), np.full_like(self.keys, NO_KEY)
        return SalesTable(raw_features, blanks, blanks, keys, self.properties, self.streets[:, :0])

    def describe(self, row: int, schema: Schema) -> dict[str, Any]:
        """One sale's value, identifiers, address, date and fields, as an answer gives them."""
        values = self.raw_features[row].tolist()
        fields = {field.name: field.decode(values[i]) for i, field in enumerate(schema.fields)}
        return {
            "value": schema.target.decode(float(self.prices[row])),
            "id": (self.ids[row] or None) if self.ids else None,
            "sale_id": self.sale_ids[row],
            "address": shown_address(self.addresses[row]) if self.addresses else None,
            "date": fields.pop(schema.date) if schema.date else None,
            "fields": fields | {name: cells[row] or None for name, cells in self.shown.items()},
        }

    @property
    def _reasons(self) -> np.ndarray[Any, np.dtype[np.object_]]:
        return np.array(self.excluded_reasons or [""] * len(self), object)

    @cached_property
    def _deed_keys(self) -> Ints:
        return identity.text_keys(self.deeds or [""] * len(self))

    def _in_buildings(self, other: "SalesTable") -> list[Bools]:
        """`identity.in_building` for each table's rows, by what the two show together."""
        # The half day keeps a row whose fields were corrected from looking like a second home.
        days = np.r_[self.days, other.days + 0.5]
        return np.split(identity.in_building(np.r_[self.keys, other.keys], days), [len(self)])

    def _priced(self, owners: Ints, sources: Ints | None, in_building: Bools) -> Ints:
        """A key of each row's owner, date and price, which numbers a building's equal rows."""
        keys = combine(owners, self.days, self.prices)
        in_file = keys if sources is None else combine(keys, sources)
        return combine(keys, occurrences(in_file) * in_building)

    def _find(
        self, other: "SalesTable", sources: Ints | None, ours_shared: Bools, theirs_shared: Bools
    ) -> list[Ints]:
        """The row here of each of `other`, or NO_SALE: by its property, and by its fields."""
        rows = np.flatnonzero(np.isin(self.prices, other.prices) & self.current)
        matches, priced = [], self.take(rows, with_texts=False)
        for ours, theirs in (
            (owner_keys(priced.keys, ours_shared[rows]), owner_keys(other.keys, theirs_shared)),
            (priced.keys[:, HOME], other.keys[:, HOME]),
        ):
            keys = combine(ours, priced.days, priced.prices)
            known = dict(zip(combine(keys, occurrences(keys)).tolist(), rows.tolist(), strict=True))
            wanted = other._priced(theirs, sources, theirs_shared).tolist()
            matches.append(np.array([known.get(key, NO_SALE) for key in wanted], np.int64))
        return matches

    def _sale_keys(self, among: Bools) -> Ints:
        """Two keys for each of some rows: of its property with its date, and with its deed."""
        deeds, owners = self._deed_keys, owner_keys(self.keys, ~among)
        known = among[:, None] & np.c_[~np.isnan(self.days), deeds != NO_KEY]
        return np.where(known, np.c_[combine(owners, self.days), combine(owners, deeds)], NO_KEY)
