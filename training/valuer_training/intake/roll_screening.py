"""Decides which columns and rows of a roll can be used."""

from collections.abc import Sequence

import numpy as np

from valuer.base.arrays import Ints
from valuer.base.text import format_rows, join_truncated, quote
from valuer.errors import InputError
from valuer.model.market.identity import NO_KEY, address_keys, is_row_number, is_unique, text_keys
from valuer.schemas.fields import level_key
from valuer.tables.cells import text_of
from valuer.tables.table import Table
from valuer.tables.totals import totals_rows
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.intake.exclusions import Reason
from valuer_training.intake.people import holds_people, may_hold_people
from valuer_training.intake.rules import PEOPLE, Column
from valuer_training.intake.vocabulary import says


def usable_columns(roll: Table, sales: Table, spec: Spec, notes: list[Note]) -> list[Column]:
    """The roll's columns, less those that are to be ignored, those of people, and those that tell
    of a sale, such as the last price."""
    listed = [*spec.features, *spec.show, *spec.categorical, *spec.address, spec.id or ""]
    asked, shared = (set(roll.match(names).values()) for names in (listed, sales.names))
    unused, usable = roll.match([spec.target, *spec.ignore]).values(), []
    for position, name in enumerate(roll.names):
        if position in unused or not name.strip():
            continue
        column, why = Column(name, roll.columns[position]), ""
        if holds_people(column) or (position not in asked and may_hold_people(column)):
            why = PEOPLE if holds_people(column) else f"{PEOPLE}. If not, use [[categorical]]"
        elif says(name, "sale", "price") and position not in asked | shared:
            why = "it tells of a sale, and may give its price away"
        if why:
            notes.append(Note(f"Left out the roll's {quote(name)}: {why}.", Concern.NONE))
        else:
            usable.append(column)
    return usable


def distinct_properties(
    roll: Table, ids: Sequence[str], addresses: Sequence[str], notes: list[Note]
) -> list[int]:
    """The rows to keep: those that name a property and repeat no other."""
    keys = text_keys(ids)
    unnamed = np.flatnonzero(keys == NO_KEY).tolist()
    keys[unnamed] = address_keys([addresses[row] for row in unnamed])
    nameless = [row for row in unnamed if keys[row] == NO_KEY and row not in roll.row_errors]
    keys[[*roll.row_errors, *(totals := totals_rows(roll))]] = NO_KEY
    keys[repeats := _repeats(roll, keys, ids)] = NO_KEY
    for rows, why in (
        (list(roll.row_errors), Reason.UNREADABLE_ROW),
        (totals, Reason.TOTALS),
        (nameless, "neither an identifier nor an address"),
        (repeats, Reason.REPEAT),
    ):
        if rows:
            lines = join_truncated(map(roll.line, rows), 3, "; ")
            text = f"Left out {format_rows(len(rows))} of the roll with {why}: {lines}."
            notes.append(Note(text, Concern.of_share(len(rows) / len(roll))))
    if not keys.any():
        raise InputError("No row of the roll has an identifier or an address.")
    return np.flatnonzero(keys != NO_KEY).tolist()


def _repeats(roll: Table, keys: Ints, ids: Sequence[str]) -> list[int]:
    """The rows with an earlier row's key and cells. InputError if an identifier's rows differ."""
    if not (rows := np.flatnonzero(~is_unique(keys) & (keys != NO_KEY)).tolist()):
        return []
    columns = zip(roll.names, (list(map(text_of, cells)) for cells in roll.columns), strict=True)
    compared = {name: texts for name, texts in columns if not is_row_number(texts)}
    firsts, repeats, conflicts = dict[int, int](), list[int](), list[str]()
    for row in rows:
        first = firsts.setdefault(keys[row], row)
        differing = [n for n, t in compared.items() if level_key(t[first]) != level_key(t[row])]
        if differing and ids[row]:
            spelled = " or ".join(map(quote, dict.fromkeys([ids[first], ids[row]])))
            lines = f"{roll.line(first)} and {roll.line(row)}"
            conflicts.append(f"{spelled}, on {lines}, which differ in {quote(differing[0])}")
        elif not differing and row != first:
            repeats.append(row)
    if conflicts:
        listed = join_truncated(conflicts, 3, "; ")
        raise InputError(
            f"The roll repeats an identifier: {listed}. Give each property one row, and an "
            "identifier that differs from the others in more than leading zeros."
        )
    return repeats
