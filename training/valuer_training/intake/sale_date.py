"""Finds the sale date, which may be split over columns."""

from collections.abc import Mapping

from valuer.errors import InputError
from valuer.tables.dates import whole_date
from valuer.tables.table import Table, loose_key
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.kinds import filled_counts, guess_kind
from valuer_training.intake.names import DATE_PARTS, NOT_OF_SALE, SALE, says, words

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
        whole = next(
            (
                n
                for n, own in spec.fields.items()
                if own.kind == "date" and n.startswith(JOINED_NAME)
            ),
            None,
        )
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
    names = [n for n in table.names if loose_key(n) not in left_out and not says(n, NOT_OF_SALE)]
    by_stem = [
        {frozenset(words(n)) - unit: n for n in names if says(n, unit)} for unit in DATE_PARTS
    ]
    for stem in by_stem[0].keys() & by_stem[1].keys():
        parts = tuple(found[stem].strip() for found in by_stem if stem in found)
        sample = table.take(range(0, len(table), len(table) // 200 + 1))
        joined = sample.with_date("\0", parts).columns[-1]
        dated = sum(bool(text and whole_date(text, None)) for text in joined) > 0.9 * len(joined)
        kinds = (
            guess_kind(n, filled_counts(sample.columns[sample.require(n, "")])).role for n in names
        )
        if dated and Role.DATE not in kinds:
            return parts
    return ()


def find_sale_date(
    table: Table, roles: Mapping[int, ColumnRole], spec: Spec
) -> dict[int, ColumnRole]:
    def could_be(position: int) -> bool:
        name, cells = roles[position].column, table.columns[position]
        if spec.date:
            return name == spec.date
        filled = sum(filled_counts(cells).values()) >= (1 - MAX_UNDATED) * len(cells)
        return not says(name, NOT_OF_SALE) and (filled or says(name, SALE))

    dates = [
        position for position, own in roles.items() if own.role == Role.DATE and could_be(position)
    ]
    if not dates:
        return {}
    position = max(dates, key=lambda position: says(roles[position].column, SALE))
    reason = roles[position].reason if len(dates) == 1 else "the likeliest; see [[date]]"
    return {position: ColumnRole(roles[position].column, Role.SALE_DATE, reason)}
