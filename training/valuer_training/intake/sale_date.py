"""Finds the sale date, which may be split over columns."""

from collections.abc import Mapping

from valuer.errors import InputError
from valuer.tables.dates import whole_date
from valuer.tables.table import Table, loose_key
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.rules import Column
from valuer_training.intake.vocabulary import DATE_PARTS, other_words, says

MAX_UNDATED = 0.5  # A date that is blank more often than this is no date of the sale.
JOINED_NAME = "sale_date"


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
        {frozenset(other_words(n, unit)): n for n in names if says(n, unit)} for unit in DATE_PARTS
    ]
    for stem in by_stem[0].keys() & by_stem[1].keys():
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
        filled = column.filled >= (1 - MAX_UNDATED) * len(column.cells)
        return not says(column.name, "not_of_sale") and (filled or says(column.name, "sale"))

    dates = [p for p, column in columns.items() if roles[p].role == Role.DATE and could_be(column)]
    if not dates:
        return {}
    position = max(dates, key=lambda position: says(roles[position].column, "sale"))
    reason = roles[position].reason if len(dates) == 1 else "the likeliest; see [[date]]"
    return {position: ColumnRole(roles[position].column, Role.SALE_DATE, reason)}
