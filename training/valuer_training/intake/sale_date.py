"""Finds the sale date, which may be split over columns, and the columns that repeat it."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.errors import InputError
from valuer.schemas.fields import Field
from valuer.tables.dates import whole_date
from valuer.tables.table import Table, loose_key
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.rules import Column
from valuer_training.intake.vocabulary import DATE_PARTS, other_words, says, spaced_digits

MAX_UNDATED = 0.5  # A date that is blank more often than this is no date of the sale.
JOINED_NAME = "sale_date"
MIN_DAYS = 7  # That sales must span to show a trend.
MIN_COLLECTED_DAYS = 90  # Likewise for the dates on which listings were collected.
MAX_DISAGREEING = 0.1  # Of the rows that a column's commonest value would get wrong.
FOLLOWING_DAYS = 365


def with_joined_date(table: Table, spec: Spec) -> tuple[Table, Spec, tuple[str, ...]]:
    """If the date is in parts: the table with a column for the whole, a spec that names that
    column, and the parts."""
    if spec.date and table.find(spec.date) is None and "," in spec.date:
        given = [part.strip() for part in spec.date.split(",")]
        if not 2 <= len(given) <= 3:
            raise InputError("[[date]] takes one column, or those of year, month and perhaps day.")
        # A file whose date is whole has the parts no more.
        dates = (name for name, declared in spec.fields.items() if declared.kind == "date")
        whole = next((name for name in dates if name.startswith(JOINED_NAME)), None)
        if whole and table.find(whole) is not None:
            return table, spec.changed(date=whole), tuple(given)
        parts = tuple(
            table.names[table.require(part, "part of the date")].strip() for part in given
        )
    elif spec.date or spec.features or not (parts := _date_parts(table, spec)):
        return table, spec, ()
    name = JOINED_NAME
    while table.find(name) is not None:
        name += "_joined"
    return table.with_date(name, parts), spec.changed(date=name), parts


def _date_parts(table: Table, spec: Spec) -> tuple[str, ...]:
    """Columns named alike but for year, month and day, if no column holds a whole sale date."""
    left_out = {
        loose_key(name) for name in (spec.target, *spec.ignore, *spec.show, *spec.categorical)
    }
    names = [n for n in table.names if loose_key(n) not in left_out and not says(n, "not_of_sale")]
    by_stem = [
        {frozenset(other_words(s, unit)): n for n in names if says(s := spaced_digits(n), unit)}
        for unit in DATE_PARTS
    ]
    for stem in (stem for stem in by_stem[0] if stem in by_stem[1]):
        parts = tuple(named[stem].strip() for named in by_stem if stem in named)
        sample = table.take(range(0, len(table), len(table) // 200 + 1))
        joined = sample.with_date("\0", parts).columns[-1]
        dated = sum(bool(text and whole_date(text, None)) for text in joined) > 0.9 * len(joined)
        kinds = (Column(n, sample.columns[sample.require(n, "")]).kind.role for n in names)
        if dated and Role.DATE not in kinds:
            return parts
    return ()


def find_sale_date(
    columns: Mapping[int, Column], roles: Mapping[int, ColumnRole], spec: Spec
) -> dict[int, ColumnRole]:
    """The role of the date column that is likeliest to be the sale's, if any could be."""

    def could_be(column: Column) -> bool:
        if spec.date:
            return column.name == spec.date
        dated = column.filled - sum(column.words.values())
        filled = dated >= (1 - MAX_UNDATED) * len(column.cells)
        return not says(column.name, "not_of_sale") and (filled or says(column.name, "sale"))

    def likelihood(position: int) -> tuple[bool, ...]:
        name = roles[position].column
        is_bare = not other_words(name, "date", "period", *DATE_PARTS)
        return says(name, "sale"), is_bare, not says(name, "before_sale", "after_sale", "collected")

    dates = [p for p, column in columns.items() if roles[p].role == Role.DATE and could_be(column)]
    if not dates:
        return {}
    position = max(dates, key=likelihood)
    reason = roles[position].reason if len(dates) == 1 else "the likeliest; see [[date]]"
    return {position: ColumnRole(roles[position].column, Role.SALE_DATE, reason)}


def needless_dates(
    read: Mapping[int, tuple[Field, Floats]], roles: Mapping[int, ColumnRole], spec: Spec
) -> dict[int, ColumnRole]:
    """New roles for the fields that only repeat the sale date, and for a date that hardly moves."""
    position = next((p for p in read if roles[p].role == Role.SALE_DATE), None)
    if position is None or spec.features:
        return {}
    (sale, days), changed = read[position], {}
    for other, (field, values) in read.items():
        if other == position or field.name in (*spec.fields, *spec.categorical, spec.strata):
            continue
        if _is_part_of(days, field, values):
            why = f"it repeats a part of {quote(sale.name)}"
            changed[other] = ColumnRole(field.name, Role.DATE_PART, why)
        elif field.kind == "date" and _follows(days, values):
            why = f"it follows {quote(sale.name)}, and a property that is not sold has none"
            changed[other] = ColumnRole(field.name, Role.LEFT_OUT, why)
    least = MIN_COLLECTED_DAYS if says(sale.name, "collected") else MIN_DAYS
    is_brief = np.ptp(non_missing(days)) < least
    if is_brief and not spec.date and len(read) > len(changed) + 1:
        why = "its few days show no movement of the market; to use them, give [[date]]"
        changed[position] = ColumnRole(sale.name, Role.LEFT_OUT, why)
    return changed


def _is_part_of(days: Floats, field: Field, values: Floats) -> bool:
    """Whether a field that is named for a period is known from the sale's month, week or day."""
    both = np.isfinite(days + values)
    if not (says(field.name, "period", *DATE_PARTS) and both.any()):
        return False
    dates = pd.DatetimeIndex(list(map(date.fromordinal, days[both].astype(int).tolist())))
    column = pd.Series(values[both])
    guessed_wrong = len(column) - column.value_counts().max()
    for part in (dates.year, dates.year * 12 + dates.month, dates.day, dates.day_of_week):
        commonest = column.groupby(part.to_numpy()).value_counts().groupby(level=0).max()
        if 2 * len(commonest) <= len(column) and (
            len(column) - commonest.sum() < MAX_DISAGREEING * guessed_wrong
        ):
            return True
    return False


def _follows(days: Floats, others: Floats) -> bool:
    """Whether other dates keep close to the sale's, as those of a listing or a registration do."""
    apart = non_missing(np.abs(others - days))
    return bool(np.isfinite(others - days).any() and np.quantile(apart, 0.8) <= FOLLOWING_DAYS)
