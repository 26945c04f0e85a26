"""Each row's ratios, groups and reasons for review, for one chunk of a book."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.inference.table_inputs import TableInputs
from valuer.revaluation.book import Book
from valuer.revaluation.grouping import GroupRule, Membership
from valuer.schemas.fields import ColumnFormat
from valuer.schemas.outputs import CHANGE, LTV, NEEDS_REVIEW
from valuer.tables.cells import Cell, is_blank
from valuer.tables.numbers import read_numbers
from valuer.tables.table import Table, name_key
from valuer.tables.totals import says_total, totals_rows

TOTALS_ERROR = "a row of totals, which is not counted"
NO_ENTRY = -1
LARGE_CHANGE = 1.5  # The estimate over the previous value, or the reverse.
# Why a row needs a person, gravest first. A row's reasons are the bits of one number.
REASONS = (
    "could not be valued",
    "loan above the estimate",
    "rose by over a half or fell by over a third",
    "low confidence",
    "drew a warning",
    "no usable loan",
    "no usable previous value",
)


@dataclass(frozen=True)
class BookRows:
    """One chunk of a book. An amount that is blank, worded, zero or negative is NaN."""

    results: Mapping[str, Sequence[Any]]
    estimates: Floats  # NaN for a row that failed.
    previous: Floats
    loans: Floats
    changes: Floats
    ltvs: Floats
    reasons: Ints
    totals_rows: int  # How many rows are the book's own totals.
    valued: Ints  # The rows that did not fail. What follows has an entry for each of those.
    places: Floats  # North and east, or no column if the model has no coordinates.
    memberships: Sequence[Membership]
    entries: Ints  # In the register, or NO_ENTRY.
    odd_fields: Ints  # This alone is by field.


def without_totals(book: Book, table: Table, is_last: bool) -> Table:
    """A chunk with an error on each row of totals, so that none is valued. A row that names a
    property is none, though its borrower be called Total Homes."""
    naming = [table.columns[p] for p in table.match(book.schema.naming_columns).values()]
    errors = {
        row: f"{table.line(row)}: {TOTALS_ERROR}"
        for row in totals_rows(table, is_last=is_last)
        if all(is_blank(cells[row]) or says_total(cells[row]) for cells in naming)
    }
    return replace(table, row_errors=table.row_errors | errors) if errors else table


def read_rows(
    book: Book,
    table: Table,
    formats: Mapping[str, ColumnFormat],
    read: TableInputs,
    results: Mapping[str, Sequence[Any]],
) -> BookRows:
    """A chunk's amounts and groups. `read` and `results` are what scoring made of its rows."""
    numbers = {
        field.name: read_numbers(
            _cells(table, field.name), formats[field.name].decimal, field.words
        ).values
        for field in book.amounts
    }
    target = book.schema.target
    for name in (name for name in numbers if name_key(name) == name_key(target.name)):
        numbers[name] *= table.multipliers(target.unit_column)
    estimates, blanks = _floats(results["prediction"]), np.full(len(table), np.nan)
    previous, loans = (_positive(numbers[n]) if n else blanks for n in (book.previous, book.loan))
    changes, ltvs = _positive(estimates) / previous - 1, loans / _positive(estimates)
    failed, grades = np.isnan(estimates), results.get("grade") or [None] * len(table)
    of_totals = [row for row, error in read.errors.items() if error.endswith(TOTALS_ERROR)]
    loans[of_totals], failed[of_totals] = np.nan, False
    applies = [
        failed,
        ltvs > 1,
        (changes + 1 > LARGE_CHANGE) | (changes + 1 < 1 / LARGE_CHANGE),
        np.fromiter(grades, object) == "low",
        np.fromiter(results["warnings"], np.bool_),
        np.isnan(loans) & ~np.isnan(estimates) & bool(book.loan),
        np.isnan(previous) & ~np.isnan(estimates) & bool(book.previous),
    ]
    memberships = [_membership(book, rule, table, read, numbers, grades) for rule in book.rules]
    return BookRows(
        results, estimates, previous, loans, changes, ltvs,
        (1 << np.arange(len(REASONS))) @ np.array(applies), len(of_totals), read.good,
        read.inputs.values[:, list(book.schema.coordinates or ())], memberships,
        _entries(book, read), _odd_fields(book, read),
    )  # fmt: skip


def _membership(
    book: Book,
    rule: GroupRule,
    table: Table,
    read: TableInputs,
    numbers: Mapping[str, Floats],
    grades: Sequence[Cell],
) -> Membership:
    """The valued rows' groups. `numbers` has the book's amounts by column."""
    cells = _cells(table, rule.column) if rule.column else () if rule.field else grades
    if cells and read.errors:
        cells = [cells[row] for row in read.good.tolist()]
    if rule.field:
        return rule.membership(cells, read.inputs.values[:, book.schema.positions[rule.field.name]])
    return rule.membership(cells, numbers[str(rule.column)][read.good] if rule.ranges else None)


def _entries(book: Book, read: TableInputs) -> Ints:
    """Each valued row's entry in the register, where that is one home's."""
    entries = np.full(len(read.good), NO_ENTRY)
    if subjects := read.inputs.subjects:
        is_home = subjects.used & ~book.is_building[subjects.entries]
        entries[subjects.rows[is_home]] = subjects.entries[is_home]
    return entries


def _odd_fields(book: Book, read: TableInputs) -> Ints:
    """By field, the rows that contradict their record in it, or lie beyond what training saw."""
    values, fields = read.inputs.values, book.schema.fields
    low = [0 if f.levels else -np.inf if f.low is None else f.low for f in fields]
    is_odd = (values < low) | (values > [np.inf if f.high is None else f.high for f in fields])
    if subjects := read.inputs.subjects:
        is_odd[subjects.rows] |= subjects.differs
    return np.asarray(is_odd.sum(axis=0))


def added_columns(book: Book, rows: BookRows) -> dict[str, list[Cell]]:
    """The columns that a revaluation adds to the results."""
    ratios = {CHANGE: rows.changes} if book.previous else {}
    if book.loan:
        lows = _positive(_floats(rows.results["low"]))
        ratios |= {LTV: rows.ltvs, f"{LTV}_high": rows.loans / lows}
        ratios |= {f"{LTV}_fall_{f:g}": after_fall(rows.ltvs, f) for f in book.asked.fall}
    columns: dict[str, list[Cell]] = {name: values.tolist() for name, values in ratios.items()}
    for name, values in ratios.items():
        for row in np.flatnonzero(np.isnan(values)).tolist():
            columns[name][row] = None
    return columns | {NEEDS_REVIEW: list(map(worded_reasons, rows.reasons.tolist()))}


def after_fall(ltvs: Floats, fall: float) -> Floats:
    """Loan-to-value ratios after prices fall by so many percent."""
    return ltvs / (1 - fall / 100)


@cache
def worded_reasons(bits: int) -> str:
    """A row's reasons for review, or ""."""
    return "; ".join(reason for bit, reason in enumerate(REASONS) if bits >> bit & 1)


def _floats(cells: Sequence[float | None]) -> Floats:
    return np.fromiter(cells, np.float64, len(cells))


def _cells(table: Table, name: str) -> Sequence[Cell]:
    return table.columns[table.require(name, "of the book")]


def _positive(amounts: Floats) -> Floats:
    """Nor is an amount too small to divide by of use."""
    return np.where(amounts > 1e-30, amounts, np.nan)
