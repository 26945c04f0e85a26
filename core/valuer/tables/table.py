"""A table as it was typed, and the options for reading one."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, field_validator

from valuer.base.text import join_truncated, quote
from valuer.errors import InputError
from valuer.schemas.fields import Frozen, Mark, Schema
from valuer.schemas.options import validated
from valuer.tables.cells import Cell
from valuer.tables.dates import join_date_parts
from valuer.tables.multipliers import unit_multiplier
from valuer.tables.points import split_point


class ReadOptions(Frozen):
    """Settles what a file leaves ambiguous."""

    encoding: Annotated[str | None, Field(description="A table's encoding, as cp1250.")] = None
    decimal: Annotated[Mark | None, Field(description="A table's decimal mark.")] = None
    day_first: Annotated[
        bool | None, Field(description="In a table, 01/02/2024 is in February.")
    ] = None
    sheet: Annotated[str | None, Field(description="The name of a workbook's sheet.")] = None

    columns: Annotated[
        str | None, Field(description="The names of a headerless table's columns, as A,B,C.")
    ] = None

    @property
    def column_names(self) -> tuple[str, ...]:
        """The names that were given for a file with no header."""
        return tuple(name.strip() for name in self.columns.split(",")) if self.columns else ()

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
        """The options, or InputError."""
        return validated(cls, given)


class Expected(NamedTuple):
    """What is known of a table before it is read."""

    names: Collection[str] = ()  # Some of its header's.
    encoding: str | None = None  # Tried if it is not Unicode.
    columns: tuple[str, ...] = ()  # Its names, if it turns out to have no header.

    @classmethod
    def by(cls, schema: Schema) -> "Expected":
        """What a model expects of a file."""
        names = [*schema.column_names, *schema.naming_columns, schema.target.name]
        return cls(names, schema.encoding, schema.columns)


def name_key(name: str) -> str:
    """The form in which `Median Income` and ` MEDIAN_INCOME ` are one name."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def loose_key(name: str) -> str:
    """The form in which `MedianIncome` is that name too."""
    return name_key(name).replace("_", "")


@dataclass(frozen=True)
class Table:
    """A whole table or a chunk of its rows. `row_errors` says why a row cannot be trusted."""

    names: tuple[str, ...]
    columns: Sequence[Sequence[Cell]]
    lines: Sequence[int]
    row_errors: dict[int, str] = field(default_factory=dict)
    separator: str | None = None  # None where cells are typed.
    arrow_types: tuple[Any, ...] = ()  # Or float, int, or str for what must never be a number.
    guessed_encoding: str | None = None  # Unless it is Unicode, of which there is no doubt.

    files: Sequence[str] = ()  # Each row's file, where the table is made of several.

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
        matched = {name: position for name in names if (position := self.find(name)) is not None}
        spare = {loose_key(n): i for i, n in enumerate(self.names) if i not in matched.values()}
        for name in names:
            if name not in matched and loose_key(name) in spare:
                matched[name] = spare.pop(loose_key(name))
        return matched

    def require(self, name: str, purpose: str) -> int:
        """A column's position, or InputError that says what it was wanted for."""
        if (position := self.match([name]).get(name)) is None:
            raise InputError(f"No column is named {quote(name)} ({purpose}). {self.nearest(name)}")
        return position

    def nearest(self, name: str) -> str:
        """A sentence that offers the columns most like a name."""
        spelled = {name_key(column): column.strip() for column in self.names}
        close = get_close_matches(name_key(name), spelled, cutoff=0.5)
        close += [key for key in spelled if name_key(name) in key and key not in close]
        sentence = f"The columns are {join_truncated(map(quote, spelled.values()), 12)}."
        if close:
            sentence = f"The nearest are {join_truncated((quote(spelled[k]) for k in close), 4)}."
        # No encoding that is guessed would garble a name of plain letters.
        return " ".join([sentence, *([] if name.isascii() else self.encoding_notes)])

    @property
    def encoding_notes(self) -> list[str]:
        """A sentence if the encoding was guessed."""
        guess = self.guessed_encoding
        return [f"Read as {guess}. If letters look wrong, give [[encoding]]."] if guess else []

    def with_column(self, name: str, cells: Sequence[Cell]) -> "Table":
        """The table with one more column."""
        types = (*self.arrow_types, None) if self.arrow_types else ()
        return replace(
            self, names=(*self.names, name), columns=[*self.columns, cells], arrow_types=types
        )

    def without(self, positions: Collection[int]) -> "Table":
        """The table less some columns."""
        if not positions:
            return self
        kept = [position for position in range(len(self.names)) if position not in positions]
        return replace(
            self,
            names=tuple(self.names[position] for position in kept),
            columns=[self.columns[position] for position in kept],
            arrow_types=tuple(self.arrow_types[p] for p in kept if self.arrow_types),
        )

    def with_date(self, name: str | None, parts: Sequence[str]) -> "Table":
        """The table with a date column made of its year, month and day columns, if it has them."""
        matched = self.match(parts)
        if not name or not parts or len(matched) < len(parts) or self.find(name) is not None:
            return self
        rows = list(zip(*(self.columns[matched[part]] for part in parts), strict=True))
        dates = {row: join_date_parts(row) for row in set(rows)}
        return self.with_column(name, [dates[row] for row in rows])

    def with_point(self, names: Sequence[str]) -> "Table":
        """The table with two coordinate columns made of a column of places, if it has only that.

        `names` are as `Schema.point` has them.
        """
        if not names or list(matched := self.match(names)) != [names[0]]:
            return self
        places = [split_point(cell, names[0]) for cell in self.columns[matched[names[0]]]]
        with_north = self.with_column(names[1], [north for north, _ in places])
        return with_north.with_column(names[2], [east for _, east in places])

    def with_derived(self, schema: Schema) -> "Table":
        """The table with those fields of a model that are made of other columns."""
        return self.with_date(schema.date, schema.date_parts).with_point(schema.point)

    def multipliers(self, units: str | None) -> list[float]:
        """What each row's price is multiplied by, as the column `units` says if there is one."""
        position = self.match([units]).get(units) if units else None
        if position is None:
            return [1.0] * len(self)
        return list(map(unit_multiplier, self.columns[position]))

    def where(self, row: int, column: int) -> str:
        """A cell's line and column, for a message."""
        return f"{self.line(row)}, column {quote(self.names[column].strip())}"

    def line(self, row: int) -> str:
        """A row's line, with its file if there are several, for a message."""
        line = f"line {self.lines[row]}"
        return f"{self.files[row]}, {line}" if self.files else line

    def take(self, rows: Iterable[int]) -> "Table":
        """A table of some rows, which keep their lines."""
        kept = list(rows)
        columns = [[column[row] for row in kept] for column in self.columns]
        row_errors = {
            new: self.row_errors[old] for new, old in enumerate(kept) if old in self.row_errors
        }
        lines = [self.lines[row] for row in kept]
        files = [self.files[r] for r in kept if self.files]
        return replace(self, columns=columns, lines=lines, row_errors=row_errors, files=files)


def concatenated(chunks: Sequence[Table]) -> Table:
    """One file's chunks as one table."""
    lines: list[int] = []
    row_errors: dict[int, str] = {}
    for chunk in chunks:
        row_errors |= {len(lines) + row: fault for row, fault in chunk.row_errors.items()}
        lines += chunk.lines
    pieces = zip(*(chunk.columns for chunk in chunks), strict=True)
    columns = [list(chain.from_iterable(column)) for column in pieces]
    return replace(chunks[0], columns=columns, lines=lines, row_errors=row_errors)
