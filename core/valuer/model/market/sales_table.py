"""The one table of a model's sales. Searches and sums refer to its rows by number."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.packed import PackedTexts
from valuer.base.text import iso_date
from valuer.model.inputs import ModelInputs, model_inputs
from valuer.model.market import identity
from valuer.model.market.addresses import shown_address
from valuer.model.market.identity import NO_KEY, combine, is_unique, occurrences, owner_keys
from valuer.model.market.streets import street_codes
from valuer.schemas.fields import Schema

NO_SALE = -1
# Two excluded reasons. A superseded row stands for no sale, and a removed one keeps its sale out.
SUPERSEDED, REMOVED = "corrected or withdrawn", "removed for good"
# The doubts on a date: it is the one that a valuation was asked for, or only a stand-in.
GUESSED_DATE, UNKNOWN_DATE = "guessed", "unknown"

Texts = tuple[str, ...]  # One for each row, or empty if no row has one.

_TEXTS = ("ids", "addresses", "deeds", "excluded_reasons", "fixed_ids", "given_at", "date_doubts")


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
    fixed_ids: Texts = ()  # An update writes each `sale_id` down, so that none can ever change.
    given_at: Texts = ()  # When an update last had the sale from a file, as an ISO time.
    date_doubts: Texts = ()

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
        """Whether each row stands for a sale, because it was neither corrected nor withdrawn."""
        return np.asarray(self._reasons != SUPERSEDED)

    @cached_property
    def on_record(self) -> Bools:
        """Whether each row is current, and was not removed. A screened sale is on record."""
        return np.asarray(self.current & (self._reasons != REMOVED))

    @cached_property
    def has_true_date(self) -> Bools:
        """Whether each row's date is free of doubt."""
        return np.asarray(np.array(self.date_doubts or [""] * len(self), object) == "")

    @cached_property
    def sale_ids(self) -> Texts | PackedTexts:
        """Each sale's own identifier if no other has it, or else a key of its property and date."""
        if self.fixed_ids:
            return self.fixed_ids
        pairs = zip(self.own_ids or [""] * len(self), self.numbered_ids(), strict=True)
        return PackedTexts.of(own or numbered for own, numbered in pairs)

    @property
    def own_ids(self) -> Texts:
        """Each row's deed, where no other row has it."""
        keys = identity.text_keys(self.deeds)
        pairs = zip(self.deeds, ((keys != NO_KEY) & is_unique(keys)).tolist(), strict=True)
        return tuple(deed if is_own else "" for deed, is_own in pairs)

    def numbered_ids(self, first: int = 0) -> Texts:
        """A key of each row's property and date. Rows that share both are numbered from `first`."""
        # Later sales may show an address to be a building's, so the key allows for that always.
        owners = owner_keys(self.keys, np.ones(len(self), np.bool_))
        keys = combine(owners, self.days, first + occurrences(combine(owners, self.days)))
        return tuple(f"{key:016x}" for key in keys.view(np.uint64).tolist())

    def inputs(self, schema: Schema) -> ModelInputs:
        """The sales as a model reads them, each at its own date."""
        streets = self.streets if schema.located_by_street else None
        return model_inputs(self.raw_features, schema, self.properties, streets)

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

        joined: dict[str, Any] = {n: texts(getattr(self, n), getattr(other, n)) for n in _TEXTS}
        shown = {name: texts(self.shown[name], other.shown.get(name, ())) for name in self.shown}
        return SalesTable(
            np.r_[self.raw_features, other.raw_features], np.r_[self.prices, other.prices],
            days, keys, numbers, np.r_[self.streets, other.streets], shown=shown, **joined,
        )  # fmt: skip

    def with_texts(self, column: str, texts: Mapping[int, str]) -> "SalesTable":
        """The table with other texts, given by row, in one of its columns."""
        cells = list(getattr(self, column) or [""] * len(self))
        for row, text in texts.items():
            cells[row] = str(text)
        changed: dict[str, Any] = {column: tuple(cells) if any(cells) else ()}
        return replace(self, **changed)

    def excluding(self, reasons: Mapping[int, str]) -> "SalesTable":
        """The table with other excluded reasons for some rows. An empty one makes a row usable."""
        return self.with_texts("excluded_reasons", reasons)

    def without(self, rows: Collection[int], reason: str) -> "SalesTable":
        """The table with some rows SUPERSEDED or REMOVED. They no longer name their properties,
        but a removed row keeps the keys by which its sale is known when it comes again."""
        keys, table = self.keys.copy(), self.excluding(dict.fromkeys(rows, reason))
        if reason == SUPERSEDED:
            keys[list(rows)] = NO_KEY
        for column in ("ids", "addresses"):
            table = table.with_texts(column, dict.fromkeys(rows, ""))
        return replace(table, keys=keys)

    def take(self, rows: Ints, *, with_texts: bool = True) -> "SalesTable":
        """Some rows. Fitting needs none of their texts, which are slow to copy."""

        def texts(cells: Texts) -> Texts:
            return tuple(map(cells.__getitem__, rows.tolist())) if cells and with_texts else ()

        taken: dict[str, Any] = {name: texts(getattr(self, name)) for name in _TEXTS}
        return SalesTable(
            self.raw_features[rows], self.prices[rows], self.days[rows], self.keys[rows],
            self.properties[rows], self.streets[rows],
            shown={name: texts(cells) for name, cells in self.shown.items()}, **taken,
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
        fields.pop(schema.date or "", None)
        return {
            "value": schema.target.decode(float(self.prices[row])),
            **self.naming(row),
            "fields": fields | {name: cells[row] or None for name, cells in self.shown.items()},
        }

    def naming(self, row: int) -> dict[str, Any]:
        """One sale's identifiers, address and date, as an answer gives them."""
        day = float(self.days[row])
        is_unknown = math.isnan(day) or (self.date_doubts and self.date_doubts[row] == UNKNOWN_DATE)
        return {
            "id": (self.ids[row] or None) if self.ids else None,
            "sale_id": self.sale_ids[row],
            "address": shown_address(self.addresses[row]) if self.addresses else None,
            "date": None if is_unknown else iso_date(day),
        }

    @property
    def _reasons(self) -> np.ndarray[Any, np.dtype[np.object_]]:
        return np.array(self.excluded_reasons or [""] * len(self), object)
