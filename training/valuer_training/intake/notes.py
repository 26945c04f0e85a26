"""Phrases for the notes on what was left out or read as blank."""

import numpy as np

from valuer.arrays import Flags
from valuer.errors import listing, quote
from valuer.tables.cells import text_of
from valuer.tables.table import Table


def rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def offenders(table: Table, position: int, unread: Flags, wanted: str) -> str:
    cells = table.columns[position]
    found = [
        f"{table.where(row, position)}: {quote(text_of(cells[row]))} is not {wanted}"
        for row in np.flatnonzero(unread).tolist()
    ]
    return listing(found, 3, "; ")
