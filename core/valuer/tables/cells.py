"""A cell: text from a CSV file, or a typed value from a workbook, Parquet or a DataFrame."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any, Generic, TypeVar

Cell = Any
Setting = TypeVar("Setting")

# Blanks in a column of numbers or dates. In a column of categories they are levels like any other.
_BLANKS = frozenset(["", "-", "--", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none"])


@dataclass(frozen=True)
class FormatVotes(Generic[Setting]):
    """How many of a column's cells show each format, and how many could be read in two ways."""

    tally: Counter[Setting] = field(default_factory=Counter)
    doubtful: int = 0
    example: str | None = None  # The first doubtful cell.

    def __add__(self, other: "FormatVotes[Setting]") -> "FormatVotes[Setting]":
        example = self.example or other.example
        return FormatVotes(self.tally + other.tally, self.doubtful + other.doubtful, example)

    @property
    def shown(self) -> Setting | None:
        """The format that most cells show, if any does."""
        return self.tally.most_common(1)[0][0] if self.tally else None

    @property
    def ambiguous(self) -> str | None:
        """A doubtful cell, if more cells are doubtful than show a format."""
        return self.example if self.doubtful > self.tally.total() else None


def count_votes(tally: Counter[Setting], doubtful: list[str]) -> FormatVotes[Setting]:
    """A column's votes, from the cells that show a format and those that do not."""
    return FormatVotes(tally, len(doubtful), doubtful[0] if doubtful else None)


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
    """Whether a cell is empty, or a word for that such as `NA`."""
    return text_of(cell).strip().casefold() in _BLANKS
