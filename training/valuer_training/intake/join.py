"""Joins a roll to the sales, by identifier or else by address, or says why it cannot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from valuer.base.arrays import Ints
from valuer.base.text import format_rows, join_truncated, quote
from valuer.errors import InputError
from valuer.inference.table_inputs import identifiers_in
from valuer.model.market.addresses import shown_address
from valuer.model.market.roll import RollKeys
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.intake.exclusions import Exclusions, Reason
from valuer_training.intake.join_keys import MIN_MATCHED, JoinKeys, join_keys
from valuer_training.intake.roll import RollTable
from valuer_training.intake.roll_screening import distinct_properties, usable_columns
from valuer_training.intake.sources import typed_rows


@dataclass(frozen=True)
class Joined:
    """The sales with the roll's other columns, and the roll with one row for each property."""

    sales: Table
    spec: Spec
    lent: list[str]  # The columns that describe a property, and that only the roll had.
    unmatched: Ints  # The sales that are of no property of the roll.
    roll: RollTable
    ids: Sequence[str]  # Of the roll's rows.
    notes: list[Note]

    def exclude_unmatched(self, excluded: Exclusions) -> Iterator[Note]:
        """Leave out the unmatched sales if they lack columns. If not, only note them."""
        names = identifiers_in(self.sales, self.spec.id) or [""] * len(self.sales)

        def named(row: int) -> str:
            return f"{self.sales.line(row)}{f' ({quote(names[row])})' * bool(names[row])}"

        if self.lent:
            excluded.add(self.unmatched, Reason.NO_PROPERTY, named)
        elif rows := self.unmatched.tolist():
            examples = join_truncated(map(named, rows), 3, "; ")
            yield Note(f"Kept {format_rows(len(rows))} with {Reason.NO_PROPERTY}: {examples}.")


def join_roll(sales: Table, given: RollTable, spec: Spec) -> Joined:
    """Give the sales the roll's other columns, or raise InputError."""
    notes: list[Note] = []
    columns = usable_columns(given.table, sales, spec, notes)
    names, cells = tuple(column.name for column in columns), [column.cells for column in columns]
    roll = replace(given.table, names=names, columns=cells, arrow_types=())
    sold, listed = join_keys(sales, roll, columns, spec)
    ids, addresses = listed.ids, given.addresses or listed.addresses
    if len(kept := distinct_properties(roll, ids, addresses, notes)) < len(roll):
        roll, ids, addresses = roll.take(kept), [ids[r] for r in kept], [addresses[r] for r in kept]
    rows = RollKeys(ids, addresses).rows_of(sold.ids, sold.addresses)
    shared = {names[position] for position in roll.match(sales.names).values()}
    added = [n for n in names if n not in shared and not (sold.id_column and n == listed.id_column)]
    lent = [name for name in added if name not in (listed.id_column, *listed.address_columns)]
    notes.append(_outcome(rows, sold, listed._replace(ids=ids, addresses=addresses)))
    if lent and notes[-1].concern:
        raise InputError(notes[-1].template)
    sales = _with_columns(sales, roll, rows, added, lent, given.reading)
    of_roll_alone = given.table.match(spec.ignore).keys() - sales.match(spec.ignore).keys()
    ignore = tuple(name for name in spec.ignore if name not in of_roll_alone)
    spec = spec.changed(id=spec.id or sold.id_column or listed.id_column, ignore=ignore)
    given = replace(given, table=roll, addresses=addresses)
    return Joined(sales, spec, lent, np.flatnonzero(rows < 0), given, ids, notes)


def _outcome(rows: Ints, sold: JoinKeys, listed: JoinKeys) -> Note:
    """A note on the join. It is of concern if the sales have too few `rows` in the roll."""
    if (matched := rows >= 0).mean() >= MIN_MATCHED:
        counts = f"{len(listed.ids):,} properties, of which {len(set(rows[matched])):,} have a sale"
        by = quote(listed.id_column) if sold.id_column else "address"
        return Note(f"The roll has {counts}. It was joined by {by}.", Concern.NONE)
    ours, theirs = (keys.ids if sold.id_column else keys.addresses for keys in (sold, listed))
    one, other = (
        quote(shown_address(text) or "") for text in (ours[int(rows.argmin())], theirs[0])
    )
    text = (
        f"Only {matched.sum():,} of {len(rows):,} sales match a property of the roll. The sales "
        f"have {one}, and the roll has {other}. Spell them alike, or see [[id]]."
    )
    return Note(text, Concern.HIGH)


def _with_columns(
    sales: Table,
    roll: Table,
    rows: Ints,
    added: Sequence[str],
    lent: Sequence[str],
    reading: ReadOptions,
) -> Table:
    """The sales with the `added` columns of their `rows` in the roll. Those that are `lent` are
    typed, so that neither file's decimal mark or order of dates is taken for the other's."""
    try:
        typed = typed_rows(roll, rows.clip(0).tolist(), reading)
    except InputError as error:
        raise InputError(f"In the roll: {error.template}") from None
    for name in added:
        position = roll.names.index(name)
        cells = (
            typed.columns[position]
            if name in lent
            else map(roll.columns[position].__getitem__, rows)
        )
        sales = sales.with_column(
            name, [c if r >= 0 else None for c, r in zip(cells, rows, strict=True)]
        )
    return sales
