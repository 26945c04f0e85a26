"""Notes on cells that were read as blank or by a guess, and on what a table lacks."""

import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import format_number, join_truncated, quote
from valuer.schemas.fields import ColumnFormat, Kind, Schema
from valuer.tables.cells import text_of
from valuer.tables.dates import in_other_order
from valuer.tables.numbers import (
    MAX_NUMBER_LENGTH,
    currency_of,
    decimal_votes,
    parse_candidates,
    split_worded,
    unit_of,
)
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.intake.rules import ASKED, CONTACTS, PEOPLE
from valuer_training.intake.vocabulary import ends_with, says


def format_bad_cells(table: Table, position: int, rows: Iterable[int], wanted: str) -> str:
    """The first of some cells, each with its line, as not being what is `wanted`."""
    cells = table.columns[position]
    faults = [
        f"{table.where(r, position)}: {quote(text_of(cells[r]))} is not {wanted}" for r in rows
    ]
    return join_truncated(faults, 3, "; ")


def ambiguities(
    table: Table, position: int, kind: Kind, column_format: ColumnFormat, options: ReadOptions
) -> Iterator[Note]:
    """What may have been misread in a column of numbers or dates."""
    cells, name = table.columns[position], quote(table.names[position].strip())
    if kind == "number":
        votes = decimal_votes(cells)
        if votes.ambiguous and not votes.shown and not options.decimal and column_format.decimal:
            value = parse_candidates(votes.ambiguous)[column_format.decimal]
            read = f"In {name}, {quote(votes.ambiguous)} was read as {value:g}."
            yield Note(f"{read} If not, give [[decimal]].", Concern.MEDIUM)
        distinct = {cell for cell in cells if isinstance(cell, str)}
        texts = [text for text in distinct if not text.lstrip("-").replace(".", "").isdecimal()]
        amounts = [
            t for t in texts if parse_candidates(t) or split_worded(t[:MAX_NUMBER_LENGTH])[0]
        ]
        for find in (_currency_or_code, unit_of):
            if len(units := {unit.casefold() for text in amounts if (unit := find(text))}) > 1:
                mixed = f"{name} mixes {join_truncated(sorted(units))}, and nothing is converted."
                yield Note(f"{mixed} Use one unit.", Concern.HIGH)
    elif kind == "date" and (odd := in_other_order(cells, column_format.day_first)):
        wanted = f"{'day' if column_format.day_first else 'month'} first, as the rest is read"
        cited = format_bad_cells(table, position, odd, wanted)
        both = f"{name} has both orders of day and month, so some may be swapped: {cited}."
        yield Note(f"{both} See [[day_first]].", Concern.of_share(3 * len(odd) / len(cells)))


def _currency_or_code(text: str) -> str | None:
    """A currency's sign, or else capitals before the amount, as in `MN 6,291,000`."""
    return currency_of(text) or (
        code[1] if (code := re.match(r"\s*([A-Z]{2,3}) \d", text)) else None
    )


def word_notes(
    table: Table, position: int, amounts: Floats, dropped: Collection[str] | None
) -> Iterator[Note]:
    """How a target was read, if a word after its number may have multiplied it otherwise."""
    if dropped is None:
        return
    doubts = dict.fromkeys(dropped, "was dropped")
    doubts["mil"] = "is a thousand or a million, by the language"
    for row in np.flatnonzero(np.isfinite(amounts)).tolist():
        text = text_of(table.columns[position][row])
        after = re.search(r"\d\W*([^\W\d]+)", text.casefold())
        if after and (why := doubts.get(after[1])):
            read = f"{table.where(row, position)}: {quote(text)} is {format_number(amounts[row])}"
            yield Note(
                f"In the target, the word {quote(after[1])} {why}: {read}. If not, write plain "
                "numbers.",
                Concern.MEDIUM,
            )
            return


def table_notes(schema: Schema, roles: Collection[ColumnRole], is_market: bool) -> Iterator[Note]:
    """What a table of sales seems to lack, and roles that deserve a second look."""
    for chosen in (chosen for chosen in roles if chosen.reason in (CONTACTS, PEOPLE)):
        yield Note(
            f"Left out {quote(chosen.column)}: {chosen.reason}. See [[features]].", Concern.NONE
        )
    if is_market and not schema.coordinates:
        advice = "If the table has them, give [[latitude]] and [[longitude]], or [[x]] and [[y]]."
        yield Note(f"No coordinates were found. {advice}")
    if is_market and not schema.date:
        named = next((chosen.column for chosen in roles if says(chosen.column, "date")), None)
        advice = f"If it is {quote(named)}, give [[date]]." if named else "See [[date]]."
        yield Note(f"No sale date was found, so the market's movement is unknown. {advice}")
    for name in (c.column for c in roles if c.role == Role.NUMBER and c.reason != ASKED):
        if ends_with(name, "postcode", "district"):
            yield Note(
                f"{quote(name)} is fitted as a number. If it is a code, use [[categorical]]."
            )
