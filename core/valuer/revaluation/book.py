"""A book's columns and date, and each row's ratios and reasons for review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.errors import InputError
from valuer.evaluation.groups import usual_fields
from valuer.inference.predictor import Predictor
from valuer.inference.table_inputs import TableInputs
from valuer.revaluation.grouping import GroupRule, Membership, group_rule, usual_values
from valuer.schemas.fields import ColumnFormat, Field, Schema
from valuer.schemas.manifest import Manifest
from valuer.schemas.options import Options
from valuer.schemas.outputs import CHANGE, LTV, NEEDS_REVIEW
from valuer.schemas.results import ModelVersion
from valuer.schemas.revaluation import BookOptions
from valuer.tables.cells import Cell
from valuer.tables.numbers import read_numbers
from valuer.tables.table import Table

LARGE_CHANGE = 1.5  # The estimate over the previous value, or the reverse.
# Why a row needs a person, gravest first. A row's reasons are the bits of one number.
FAILED, WARNED = "could not be valued", "drew a warning"
REASONS = (
    FAILED,
    "loan above the estimate",
    "rose by over a half or fell by over a third",
    "low confidence",
    WARNED,
    "no usable loan",
    "no usable previous value",
)


@dataclass(frozen=True)
class Book:
    """What is settled before any row is valued. Columns are named as the table spells them."""

    model: ModelVersion
    schema: Schema
    as_of: date | None
    asked: BookOptions
    previous: str | None
    loan: str | None
    rules: Sequence[GroupRule]  # Those asked for, or else of the model's district and kind.
    naming: Sequence[str]  # The columns by which a reader knows a row.
    has_dates: bool  # The table has a column for the model's date, which is not read.
    register_size: int
    tested: str  # A sentence on how wrong the model was.
    notes: Sequence[str] = ()

    @property
    def amounts(self) -> list[Field]:
        """The columns that are read as numbers, though they may be no fields of the model."""
        ranged = (rule.column for rule in self.rules if rule.ranges and not rule.field)
        target, names = self.schema.target, filter(None, [self.previous, self.loan, *ranged])
        spelling = {"decimal": target.decimal, "words": target.words}
        return [Field(name=name, kind="number", **spelling) for name in dict.fromkeys(names)]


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
    valued: Ints  # The rows that did not fail. What follows has an entry for each of those.
    places: Floats  # North and east, or no column if the model has no coordinates.
    memberships: Sequence[Membership]
    entries: Ints  # In the register, of those that it knows.


def at_one_date(predictor: Predictor, options: Options) -> Options:
    """The options with one valuation date for every row: by default the model's latest."""
    schema = predictor.schema
    if schema.target.is_class:
        raise InputError(f"{predictor.name} picks a class, and a revaluation needs amounts.")
    if options.as_of or schema.date_position is None:
        return options
    latest = date.fromordinal(int(schema.fields[schema.date_position].high or 1))
    return options.model_copy(update={"as_of": latest})


def open_book(predictor: Predictor, options: Options, asked: BookOptions, first: Table) -> Book:
    """Find what was asked for in a book's `first` rows, or raise InputError."""
    schema, register = predictor.schema, predictor.artifact.register
    previous, loan = (
        first.names[first.require(name, purpose)] if name else None
        for name, purpose in ((asked.previous, "the previous value"), (asked.loan, "the loan"))
    )
    usual = usual_fields(schema, usual_values(predictor))
    by, amounts = asked.by or [field.name for field in usual], [*filter(None, [previous, loan])]
    rules = [group_rule(name, predictor, first, amounts) for name in dict.fromkeys(by)]
    named = sorted(first.match([*schema.naming_columns, "reference"]).values())
    leads = first.names[0] not in amounts and 0 not in first.match(list(schema.positions)).values()
    naming = [first.names[position] for position in dict.fromkeys([0] * leads + named)]
    has_dates = bool(schema.date and first.match([schema.date, *schema.date_parts]))
    return Book(
        ModelVersion(name=predictor.name, version=predictor.version), schema, options.as_of, asked,
        previous, loan, rules, naming, has_dates, len(register.is_building) if register else 0,
        _tested(predictor.manifest),
    )  # fmt: skip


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
    estimates, blanks = np.array(results["prediction"], np.float64), np.full(len(table), np.nan)
    previous, loans = (_positive(numbers[n]) if n else blanks for n in (book.previous, book.loan))
    changes, ltvs = _positive(estimates) / previous - 1, loans / _positive(estimates)
    failed, grades = np.isnan(estimates), results.get("grade") or [None] * len(table)
    applies = [
        failed,
        ltvs > 1,
        (changes + 1 > LARGE_CHANGE) | (changes + 1 < 1 / LARGE_CHANGE),
        np.fromiter(grades, object) == "low",
        np.fromiter(results["warnings"], np.bool_),
        np.isnan(loans) & ~failed & bool(book.loan),
        np.isnan(previous) & ~failed & bool(book.previous),
    ]
    values, subjects, memberships = read.inputs.values, read.inputs.subjects, []
    for rule in book.rules:
        cells = _cells(table, rule.column) if rule.column else () if rule.field else grades
        cells = [cells[row] for row in read.good.tolist()] if cells and read.errors else cells
        of_rule = (
            numbers[rule.column][read.good] if rule.column in numbers and rule.ranges else None
        )
        of_rule = values[:, book.schema.positions[rule.field.name]] if rule.field else of_rule
        memberships.append(rule.membership(cells, of_rule))
    return BookRows(
        results, estimates, previous, loans, changes, ltvs,
        (1 << np.arange(len(REASONS))) @ np.array(applies), read.good,
        values[:, list(book.schema.coordinates or ())], memberships,
        subjects.entries[subjects.used] if subjects else read.good[:0],
    )  # fmt: skip


def added_columns(book: Book, rows: BookRows) -> dict[str, list[Cell]]:
    """The columns that a revaluation adds to the results."""
    ratios = {CHANGE: rows.changes} if book.previous else {}
    if book.loan:
        lows = _positive(np.array(rows.results["low"], np.float64))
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


def _tested(manifest: Manifest) -> str:
    if manifest.test["median_ratio"] is None:
        return ""
    error = manifest.test["median_ape"]
    return f"When it was tested, half of its estimates were within {error:.1%} of the price."


def _cells(table: Table, name: str) -> Sequence[Cell]:
    return table.columns[table.require(name, "of the book")]


def _positive(amounts: Floats) -> Floats:
    """Nor is an amount too small to divide by of use."""
    return np.where(amounts > 1e-30, amounts, np.nan)
