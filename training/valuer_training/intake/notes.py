"""Notes on what was left out, read as blank, or read by a guess."""

from collections.abc import Iterator

import numpy as np

from valuer.arrays import Flags
from valuer.errors import listing, quote
from valuer.schema import Convention, Kind
from valuer.tables.cells import text_of
from valuer.tables.dates import whole_date
from valuer.tables.numbers import decimal_evidence, readings, unit_of
from valuer.tables.table import ReadOptions, Table


def rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def offenders(table: Table, position: int, unread: Flags, wanted: str) -> str:
    cells = table.columns[position]
    found = [
        f"{table.where(row, position)}: {quote(text_of(cells[row]))} is not {wanted}"
        for row in np.flatnonzero(unread).tolist()
    ]
    return listing(found, 3, "; ")


def doubts(
    table: Table, position: int, kind: Kind, convention: Convention, options: ReadOptions
) -> Iterator[str]:
    """What may have been misread in a column of numbers or dates."""
    cells, name = table.columns[position], quote(table.names[position].strip())
    if kind == "number":
        shown, doubtful = decimal_evidence(cells)
        if doubtful and not shown and not options.decimal and convention.decimal:
            value = readings(doubtful)[convention.decimal]
            yield f"In {name}, {quote(doubtful)} was read as {value:g}. If not, give --decimal."
        dressed = {cell for cell in cells if isinstance(cell, str) and not cell.isdecimal()}
        if len(units := {unit.casefold() for text in dressed if (unit := unit_of(text))}) > 1:
            yield f"{name} mixes {listing(sorted(units))}, and nothing is converted. Use one unit."
    elif kind == "date" and (day_first := convention.day_first) is not None:
        other = {
            c for c in set(cells) if whole_date(c, not day_first) and not whole_date(c, day_first)
        }
        if other:
            wanted = f"{'day' if day_first else 'month'} first, as the rest is read"
            found = offenders(table, position, np.array([cell in other for cell in cells]), wanted)
            yield f"{name} has both orders of day and month, so some may be swapped: {found}."
