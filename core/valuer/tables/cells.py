"""A cell: text from a CSV file, or a typed value from a workbook, Parquet or a DataFrame."""

from collections import Counter
from datetime import datetime, time
from typing import Any, Generic, NamedTuple, TypeVar

Cell = Any
Setting = TypeVar("Setting")

# Blanks in a column of numbers or dates. In a column of categories they are levels like any other.
_BLANKS = frozenset(["", "-", "--", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none"])


class Evidence(NamedTuple, Generic[Setting]):
    """What a column's cells show of their convention; and, if more of them could be read in two
    ways than show anything, one of those."""

    shown: Setting | None = None
    doubtful: str | None = None


def weigh(votes: Counter[Setting], doubtful: list[str]) -> Evidence[Setting]:
    shown = votes.most_common(1)[0][0] if votes else None
    return Evidence(shown, doubtful[0] if len(doubtful) > votes.total() else None)


def text_of(cell: Cell) -> str:
    """A cell as a person would type it."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time.min:
        return cell.date().isoformat()
    return str(cell)


def is_blank(cell: Cell) -> bool:
    return text_of(cell).strip().casefold() in _BLANKS
