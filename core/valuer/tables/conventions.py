"""Infers, column by column, the decimal mark and the order of day and month."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from valuer.base.text import quote
from valuer.errors import InputError
from valuer.schemas.fields import ColumnFormat, Kind
from valuer.tables.cells import Cell, FormatVotes
from valuer.tables.dates import order_votes
from valuer.tables.numbers import decimal_votes
from valuer.tables.table import ReadOptions, Table

SAMPLE_ROWS = 200  # How much is read of a column that only shows the file's usual format.

_PLAIN_POINT = re.compile(r"\s*[-+]?\d+\.\d{3}\s*")
_SETTINGS: dict[Kind, str] = {"number": "decimal", "date": "day_first"}
_ADVICE: dict[Kind, str] = {
    "number": "Give the decimal mark: [[decimal=.]] or [[decimal=,]]",
    "date": "Say which is meant: [[day_first]] or [[month_first]]",
}

Votes = dict[tuple[Kind, int], FormatVotes[Any]]  # By the kind of format, and by column.


def collect_votes(table: Table, kinds: Mapping[int, Kind], worded: Collection[int] = ()) -> Votes:
    """What each column shows of the formats that the columns in `kinds` need."""
    return {
        (kind, position): column_votes(
            cells if kinds.get(position) == kind else cells[:SAMPLE_ROWS], kind, position in worded
        )
        for kind in _SETTINGS.keys() & kinds.values()
        for position, cells in enumerate(table.columns)
    }


def column_votes(cells: Sequence[Cell], kind: Kind, worded: bool) -> FormatVotes[Any]:
    """A number column's votes on its decimal mark, or a date column's on its order."""
    return decimal_votes(cells, worded=worded) if kind == "number" else order_votes(cells)


def infer_formats(
    table: Table,
    kinds: Mapping[int, Kind],
    remembered: Mapping[int, ColumnFormat],
    options: ReadOptions,
    votes: Votes,
) -> dict[int, ColumnFormat]:
    """The format of each column in `kinds`, by position.

    The option decides where most cells are in doubt, and else the column's own cells do. Failing
    both, the format of the other columns holds, and then the one remembered from training.
    """
    inferred = dict.fromkeys(kinds, ColumnFormat())
    for kind, setting in _SETTINGS.items():
        of_kind = {position: tally for (k, position), tally in votes.items() if k == kind}
        memory = {position: getattr(known, setting) for position, known in remembered.items()}
        option, (file_default, trusted) = getattr(options, setting), _file_default(of_kind, memory)
        for position in (position for position in kinds if kinds[position] == kind):
            shown, ambiguous = of_kind[position].shown, of_kind[position].ambiguous
            usual = memory.get(position) if file_default is None else file_default
            if not trusted and memory.get(position) not in (None, usual):
                usual = None if ambiguous else memory[position]
            answers = (option if ambiguous else None, shown, option, usual)
            answer = next((answer for answer in answers if answer is not None), None)
            if answer is None and ambiguous is not None:
                answer = _last_resort(table, position, ambiguous, kind)
            inferred[position] = ColumnFormat(**{setting: answer})
    return inferred


def _file_default(
    votes: Mapping[int, FormatVotes[Any]], memory: Mapping[int, Any]
) -> tuple[Any, bool]:
    """The file's format if it differs from the one remembered, and whether to trust it.

    It is trusted if all columns agree and at least one is a field: a list of floors such as 1,2 is
    no number.
    """
    shown = {position: tally.shown for position, tally in votes.items() if tally.shown is not None}
    news = {position: way for position, way in shown.items() if way != memory.get(position)}
    if len(ways := set(news.values())) != 1:
        return None, True
    undisputed = ways == set(shown.values())
    return next(iter(ways)), undisputed and bool(news.keys() & memory.keys())


def _last_resort(table: Table, position: int, ambiguous: str, kind: Kind) -> str:
    # Those who group thousands with points save with semicolons or tabs, never with commas.
    if table.separator == "," and _PLAIN_POINT.fullmatch(ambiguous):
        return "."
    cells, where = table.columns[position], f"column {quote(table.names[position].strip())}"
    if ambiguous in cells:
        where = table.where(cells.index(ambiguous), position)
    raise InputError(
        f"{where}: {quote(ambiguous)} can be read in two ways, and nothing in the file says which. "
        f"{_ADVICE[kind]}"
    )
