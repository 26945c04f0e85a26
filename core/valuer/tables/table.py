"""A table as it was typed, and the options for reading one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, field_validator

from valuer.errors import InputError, listing, quote
from valuer.options import as_input_error
from valuer.schema import Frozen, Mark
from valuer.tables.cells import Cell


class ReadOptions(Frozen):
    """Settles what a file leaves ambiguous."""

    encoding: Annotated[str | None, Field(description="A table's encoding, as cp1250.")] = None
    decimal: Annotated[Mark | None, Field(description="A table's decimal mark.")] = None
    day_first: Annotated[
        bool | None, Field(description="In a table, 01/02/2024 is in February.")
    ] = None
    sheet: Annotated[str | None, Field(description="The name of a workbook's sheet.")] = None

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("not a known encoding; try utf-8, cp1252 or cp1250") from None
        return name

    @classmethod
    def checked(cls, **given: object) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise as_input_error(error) from None


def name_key(name: str) -> str:
    """The form in which `Median Income` and ` MEDIAN_INCOME ` are one name."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def loose_key(name: str) -> str:
    """The form in which `MedianIncome` is that name too."""
    return name_key(name).replace("_", "")


@dataclass(frozen=True)
class Table:
    """A whole table or a run of its rows. `faults` holds, by row, why a row cannot be trusted."""

    names: tuple[str, ...]
    columns: Sequence[Sequence[Cell]]
    lines: Sequence[int]
    faults: dict[int, str] = field(default_factory=dict)
    separator: str | None = None  # None where cells are typed.
    arrow_types: tuple[Any, ...] = ()
    guessed_encoding: str | None = None  # Unless it is Unicode, of which there is no doubt.

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name_key(name): position for position, name in enumerate(self.names)}

    def find(self, name: str) -> int | None:
        """The position of the column of this name, however it is capitalised or spaced."""
        return self._positions.get(name_key(name))

    def match(self, names: Sequence[str]) -> dict[str, int]:
        """The positions of those names that the table has, even with their spaces left out."""
        found = {name: position for name in names if (position := self.find(name)) is not None}
        spare = {loose_key(n): i for i, n in enumerate(self.names) if i not in found.values()}
        for name in names:
            if name not in found and loose_key(name) in spare:
                found[name] = spare.pop(loose_key(name))
        return found

    def require(self, name: str, purpose: str) -> int:
        if (position := self.match([name]).get(name)) is None:
            raise InputError(f"No column is named {quote(name)} ({purpose}). {self.nearest(name)}")
        return position

    def nearest(self, name: str) -> str:
        """A sentence that offers the columns most like a name."""
        spelled = {name_key(column): column.strip() for column in self.names}
        close = get_close_matches(name_key(name), spelled, cutoff=0.5)
        close += [key for key in spelled if name_key(name) in key and key not in close]
        if close:
            return f"The nearest are {listing((quote(spelled[key]) for key in close), 4)}."
        return f"The columns are {listing(map(quote, spelled.values()), 12)}."

    def where(self, row: int, column: int) -> str:
        return f"line {self.lines[row]}, column {quote(self.names[column].strip())}"

    def take(self, rows: Iterable[int]) -> "Table":
        kept = list(rows)
        columns = [[column[row] for row in kept] for column in self.columns]
        faults = {new: self.faults[old] for new, old in enumerate(kept) if old in self.faults}
        return replace(self, columns=columns, lines=[self.lines[r] for r in kept], faults=faults)
