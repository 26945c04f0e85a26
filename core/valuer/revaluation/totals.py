"""Adds up a book's chunks. The totals of its parts can be merged, wherever they were made."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.revaluation.book import Book
from valuer.revaluation.group_sums import GroupSums
from valuer.revaluation.grouping import Membership
from valuer.revaluation.rows import NO_ENTRY, REASONS, BookRows, after_fall
from valuer.tables.cells import text_of
from valuer.tables.table import Table

LTV_EDGES = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
CHANGE_EDGES = (-0.3, -0.2, -0.1, -0.05, 0.0, 0.05, 0.1, 0.2, 0.3, 0.5)
LISTED_CHANGES, LISTED_FOR_REASON = 10, 20
MAP_CELLS, MAP_MARGIN = 256, 0.1  # The grid spans the model's places, and this share more.


class Sums(NamedTuple):
    """What is summed over a group's valued rows."""

    rows: float
    value: float
    previous: float
    value_with_previous: float
    loan: float
    value_with_loan: float
    for_review: float
    mapped: float  # How many lie on the map. What follows is of those, in its cells.
    north: float
    east: float
    squares: float


class ListedRow(NamedTuple):
    """A row that the summary names. The largest `size` comes first."""

    size: float
    name: str
    estimate: float
    previous: float
    loan: float
    reasons: int
    detail: str  # Its error or its warnings.


class Totals:
    def __init__(self, book: Book) -> None:
        self.book, self.falls = book, (0.0, *book.asked.fall)
        self.rows, self.without_previous, self.without_loan, self.failed_loan = 0, 0, 0, 0.0
        self.totals_rows = 0
        self.whole = GroupSums("", len(Sums._fields))
        self.groups = [GroupSums(rule.by, len(Sums._fields)) for rule in book.rules]
        self.grades = Counter[str]()
        self.by_reasons = np.zeros(1 << len(REASONS), np.int64)  # Rows, by their reasons' bits.
        self.by_change = np.zeros((2, len(CHANGE_EDGES) + 1))  # The rows, and their estimates.
        self.by_ltv = np.zeros((len(self.falls), 2, len(LTV_EDGES)))  # The rows, and their loans.
        self.by_cell = np.zeros((2, MAP_CELLS**2 * bool(book.schema.coordinates)))
        # By known property: its rows; and of those with a loan, their number, loans and estimates.
        self.by_entry = np.zeros((4, len(book.is_building)))
        self.by_field = np.zeros(len(book.schema.fields), np.int64)  # The rows that are odd in it.
        self.rises, self.drops = list[ListedRow](), list[ListedRow]()
        self.for_review = [list[ListedRow]() for _ in REASONS]

    def add(self, table: Table, rows: BookRows) -> None:
        """Count in one chunk."""
        valued = rows.valued
        estimates, previous, loans, changes = (
            each[valued] for each in (rows.estimates, rows.previous, rows.loans, rows.changes)
        )
        self.rows += len(table) - rows.totals_rows
        self.totals_rows += rows.totals_rows
        self.without_previous += int(np.isnan(previous).sum())
        self.without_loan += int(np.isnan(loans).sum())
        self.failed_loan += float(np.nansum(np.delete(rows.loans, valued)))
        self.grades.update(rows.results.get("grade", ()))
        self.by_reasons += np.bincount(rows.reasons, minlength=len(self.by_reasons))
        self.by_change += _binned(CHANGE_EDGES, changes, estimates)
        for slot, fall in enumerate(self.falls):
            self.by_ltv[slot] += _binned(LTV_EDGES[1:], after_fall(rows.ltvs, fall), rows.loans)
        self.by_field += rows.odd_fields
        if (known := rows.entries != NO_ENTRY).any():
            of_rows = known * 1.0, (loans > 0) * 1.0, np.nan_to_num(loans), estimates * (loans > 0)
            for sums, amounts in zip(self.by_entry, of_rows, strict=True):
                np.add.at(sums, rows.entries[known], amounts[known])
        north, east = self._add_to_map(rows.places, estimates, previous)
        summed = np.array([  # As `Sums` has them.
            np.ones(len(valued)), estimates, previous, estimates * (previous > 0), loans,
            estimates * (loans > 0), rows.reasons[valued] > 0, north >= 0, north, east,
            north**2 + east**2,
        ], np.float64)  # fmt: skip
        summed[np.isnan(summed)] = 0
        self.whole.add(Membership(["all"], 0 * valued), summed, changes)
        for groups, membership in zip(self.groups, rows.memberships, strict=True):
            groups.add(membership, summed, changes)
        self._list(table, rows)

    def merge(self, other: "Totals") -> None:
        """Count in the totals of a later part of the same book."""
        counted = "rows totals_rows without_previous without_loan failed_loan grades"
        for name in f"{counted} by_reasons by_change by_ltv by_cell by_entry by_field".split():
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for ours, theirs in zip(
            [self.whole, *self.groups], [other.whole, *other.groups], strict=True
        ):
            ours.merge(theirs)
        _keep_largest(self.rises, other.rises, LISTED_CHANGES)
        _keep_largest(self.drops, other.drops, LISTED_CHANGES)
        for listed, more in zip(self.for_review, other.for_review, strict=True):
            _keep_largest(listed, more, LISTED_FOR_REASON)

    def _add_to_map(self, places: Floats, estimates: Floats, previous: Floats) -> Floats:
        """Sum each cell's estimates, and its previous values or else its rows. Returns each row's
        place north and east in cells, which is NaN off the map."""
        if not places.size:
            return np.full((2, len(places)), np.nan)
        low, high = map_bounds(self.book)
        cells = (places - low) / (high - low) * MAP_CELLS
        cells[~((cells >= 0) & (cells < MAP_CELLS)).all(axis=1)] = np.nan
        divisors = previous if self.book.previous else np.ones(len(cells))
        shown = ~np.isnan(cells[:, 0] + divisors)
        slots = cells[shown].astype(np.int64) @ (MAP_CELLS, 1)
        for sums, amounts in zip(self.by_cell, (estimates, divisors), strict=True):
            np.add.at(sums, slots, amounts[shown])
        return np.asarray(cells.T)

    def _list(self, table: Table, rows: BookRows) -> None:
        """Keep the largest changes, and for each reason the rows with the most money at stake."""
        at_stake = rows.loans if self.book.loan else np.fmax(rows.estimates, rows.previous)
        at_stake = np.nan_to_num(at_stake).clip(0) + 1e-9 * np.nan_to_num(np.abs(rows.estimates))
        lists = [(self.rises, rows.changes, rows.changes > 0, LISTED_CHANGES)]
        lists += [(self.drops, -rows.changes, rows.changes < 0, LISTED_CHANGES)]
        for bit, listed in enumerate(self.for_review):
            lists.append((listed, at_stake, rows.reasons >> bit & 1 > 0, LISTED_FOR_REASON))
        for listed, sizes, applies, most in lists:
            found = np.flatnonzero(
                applies & (sizes > (listed[-1].size if len(listed) == most else -1))
            )
            largest = found[np.argsort(-sizes[found], kind="stable")[:most]]
            if len(largest):
                _keep_largest(listed, self._described(table, rows, largest, sizes), most)

    def _described(
        self, table: Table, rows: BookRows, chosen: Ints, sizes: Floats
    ) -> Iterable[ListedRow]:
        results = rows.results
        columns = [table.columns[p] for p in table.match(self.book.naming).values()]
        for row in chosen.tolist():
            names = filter(None, (text_of(column[row]).strip() for column in columns))
            detail = results["error"][row] or results["warnings"][row] or ""
            yield ListedRow(
                float(sizes[row]), " ".join([", ".join(names), f"({table.line(row)})"]).strip(),
                float(rows.estimates[row]), float(rows.previous[row]), float(rows.loans[row]),
                int(rows.reasons[row]), detail.removeprefix(f"{table.line(row)}: "),
            )  # fmt: skip


def map_bounds(book: Book) -> Floats:
    """The map's least north and east, and then its greatest."""
    fields = [book.schema.fields[position] for position in book.schema.coordinates or ()]
    low, high = np.array([[field.low or 0, field.high or 0] for field in fields]).T
    margin = MAP_MARGIN * (high - low) + 1e-6
    return np.array([low - margin, high + margin])


def _binned(edges: tuple[float, ...], values: Floats, weights: Floats) -> Floats:
    """The number of values in each range, which holds its upper edge, and their summed weights."""
    known = ~np.isnan(values)
    slots = np.searchsorted(edges, values[known])
    return np.array([np.bincount(slots, w, len(edges) + 1) for w in (None, weights[known])])


def _keep_largest(listed: list[ListedRow], more: Iterable[ListedRow], most: int) -> None:
    listed[:] = sorted([*listed, *more], key=lambda row: -row.size)[:most]
