"""Finds the rows of totals that people put beneath a table, or between its parts."""

import re
from collections.abc import Sequence

from valuer.tables.cells import Cell, is_blank, text_of
from valuer.tables.table import Table

WORDS = ("total", "totals", "sum", "summe", "summa", "average", "mean", "gesamt", "razem", "合計")
_TOTAL = re.compile(rf"\s*((grand|sub) ?)?({'|'.join(WORDS)})\b", re.IGNORECASE)


def says_total(cell: Cell) -> bool:
    """Whether a cell begins with a word such as Total."""
    return bool(_TOTAL.match(text_of(cell)))


def totals_rows(table: Table, *, is_last: bool = True) -> list[int]:
    """Rows whose first filled cell is a word such as Total: the last row, or a mostly blank one.

    Unless the table `is_last`, it is a chunk that more rows follow.
    """
    totals, last = list[int](), len(table) - 1 if is_last else -1
    undecided: Sequence[int] = range(len(table))
    for column, cells in enumerate(table.columns):
        texts = [cells[row] for row in undecided] if column else cells
        try:
            joined = "\0".join(texts).lower()
        except TypeError:
            joined = "\0".join(texts := list(map(text_of, texts))).lower()
        if any(word in joined for word in WORDS):  # The quick way past most columns.
            found = {
                row: text for row, text in zip(undecided, texts, strict=True) if says_total(text)
            }
            totals += [row for row in found if _is_mostly_blank(table, row)]
            totals += [last] * (last in found and last > 0 and texts.count(found[last]) == 1)
        if all(map(str.strip, texts)):
            break
        undecided = [row for row, text in zip(undecided, texts, strict=True) if not text.strip()]
    return sorted(set(totals))


def _is_mostly_blank(table: Table, row: int) -> bool:
    return 2 * sum(is_blank(cells[row]) for cells in table.columns) >= len(table.columns)
