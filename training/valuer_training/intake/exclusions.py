"""The rows that training leaves out, each with its reason."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum

import numpy as np

from valuer.base.arrays import Ints
from valuer.base.text import format_rows, join_truncated, quote
from valuer.tables.cells import Cell
from valuer.tables.formats.writing import csv_text
from valuer.tables.keeping import other_rows
from valuer.tables.table import Table, name_key
from valuer.tables.totals import totals_rows
from valuer_training.data.events import Concern, Note
from valuer_training.intake.notes import format_bad_cells


class Reason(StrEnum):
    UNREADABLE_ROW = "cells that do not line up with the header"
    TOTALS = "a row of totals"
    NOT_KEPT = "a value that is not among those kept"
    BLANK_TARGET = "a blank target"
    UNREADABLE_TARGET = "a target that cannot be read"
    BEYOND_LIMITS = "a target beyond the limits asked for"
    NOMINAL = "a nominal price"
    WILD = "a wild price"
    REPEAT = "a repeat of an earlier row"
    MANY_PARCELS = "one deed's price on several parcels"
    LESSER_PART = "a deed's whole price on a lesser part of it"
    NO_PROPERTY = "no property in the roll"
    UNSCORABLE = "a field that cannot be read"


# Sales, but not at market.
SCREENED = Reason.NOMINAL, Reason.WILD, Reason.MANY_PARCELS, Reason.LESSER_PART
_KEEP = "To keep them, use [[keep_all_sales]]."
_ADVICE = {Reason.BEYOND_LIMITS: "See [[min_target]] and [[max_target]]."}
_ADVICE |= {Reason.NOT_KEPT: "See [[keep]]."}
_ADVICE |= dict.fromkeys((*SCREENED, Reason.REPEAT), _KEEP)


class Exclusions:
    """A row keeps the first reason that it is given."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.reasons: dict[int, Reason] = dict.fromkeys(table.row_errors, Reason.UNREADABLE_ROW)
        self._details = dict(table.row_errors)
        self.add(totals_rows(table), Reason.TOTALS)

    @property
    def kept(self) -> Ints:
        """The numbers of the rows that are not excluded."""
        return np.delete(np.arange(len(self.table)), list(self.reasons))

    @property
    def listed(self) -> list[int]:
        """The numbers of the excluded rows, in order."""
        return sorted(self.reasons)

    def add(
        self, rows: Iterable[int], reason: Reason, detail: Callable[[int], str] | None = None
    ) -> None:
        """Exclude some rows. `detail` words one for a note, by default as its line."""
        for row in map(int, rows):
            if row not in self.reasons:
                self.reasons[row] = reason
                self._details[row] = detail(row) if detail else self.table.line(row)

    def keep_only(self, keep: Mapping[str, Sequence[str]]) -> None:
        """Exclude the rows with other values than these, in those columns that the table has."""
        for name, position in self.table.match(list(keep)).items():
            rows = other_rows(self.table.columns[position], keep[name])
            kept = " or ".join(map(quote, keep[name]))
            cited = {row: format_bad_cells(self.table, position, [row], kept) for row in rows}
            self.add(rows, Reason.NOT_KEPT, cited.__getitem__)

    def notes(self, *, advising: bool = True) -> Iterator[Note]:
        """A note for each reason, with its count, some examples, and perhaps advice on training."""
        listed = self.listed
        for reason in Reason:
            if rows := [row for row in listed if self.reasons[row] == reason]:
                examples = join_truncated((self._details[r].rstrip(".") for r in rows), 3, "; ")
                text = f"Left out {format_rows(len(rows))} with {reason}: {examples}."
                share = len(rows) / len(self.table)
                asked = reason in (Reason.BEYOND_LIMITS, Reason.NOT_KEPT)
                concern = Concern.NONE if asked else Concern.of_share(share)
                yield Note(f"{text} {_ADVICE.get(reason, '') * advising}".rstrip(), concern)

    def as_csv(self, shown: Collection[str]) -> str:
        """Each row's file, line and reason, and then its cells in the `shown` columns."""
        rows = self.listed
        table = self.table.take(rows)
        columns: dict[str, Sequence[Cell]] = {"file": table.files} if self.table.files else {}
        columns |= {"line": table.lines, "reason": [self.reasons[row].value for row in rows]}
        kept = [position for position, name in enumerate(table.names) if name in shown]
        names = [table.names[position] for position in kept]
        names = [f"{name}_input" if name_key(name) in columns else name for name in names]
        cells = [*columns.values(), *(table.columns[position] for position in kept)]
        return "".join(csv_text([Table((*columns, *names), cells, table.lines)]))
