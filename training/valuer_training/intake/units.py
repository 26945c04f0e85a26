"""Finds the columns that only say what unit another column is in."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from valuer.base.arrays import Floats
from valuer.base.text import join_truncated, quote
from valuer.errors import InputError
from valuer.tables.calendar_names import name_of
from valuer.tables.cells import Cell, text_of
from valuer.tables.multipliers import unit_multiplier
from valuer.tables.numbers import area_unit, currency_of, has_currency
from valuer.tables.table import Table
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.profile import FEW_VALUES, category_levels
from valuer_training.intake.rules import Column
from valuer_training.intake.vocabulary import WORDS, other_words, says, words

OTHER_SCALE = 4.0  # Units whose usual amounts are so many times apart are not one scale.


def target_units(table: Table, rows: list[int], spec: Spec) -> dict[str, tuple[str, ...]]:
    """The columns that give the target's unit or currency, each with its units in these `rows`."""
    target, found = table.require(spec.target, "the target"), {}
    if has_currency(" ".join(words(spec.target))):  # As in `price_usd`: any other is another's.
        return {}
    taken = table.match([spec.target, *spec.ignore, *spec.features, *spec.categorical]).values()
    for position, name in enumerate(table.names):
        stem = set(other_words(name, "unit_of", "currency"))
        is_its_own = stem <= {*words(spec.target)}  # A bare `unit` is as often a flat's number.
        is_named = is_its_own and (says(name, "currency") or (says(name, "unit_of") and bool(stem)))
        if position in taken or not (is_named or not stem or abs(position - target) == 1):
            continue
        texts = {text_of(table.columns[position][row]) for row in rows}
        units = category_levels(list(texts)) if len(texts) <= FEW_VALUES else ()
        if not units or any(map(str.isdecimal, units)):
            continue
        are_money = all(currency_of(unit) == unit for unit in units)
        if is_named or are_money or all(len(u) > 1 and unit_multiplier(u) > 1 for u in units):
            found[name.strip()] = units
    return found


def multiplying_column(units: Mapping[str, tuple[str, ...]]) -> str | None:
    """The one of `target_units` that has several multipliers, such as Lac and Cr, and no other."""
    for name, of_column in units.items():
        if np.ptp(list(map(unit_multiplier, of_column))) > 0:
            return name
    return None


def check_one_scale(
    name: str, cells: Iterable[Cell], amounts: Floats, target: str
) -> Iterator[Note]:
    """Raise InputError if the usual amount differs far by the unit in the column `name`, which
    cannot be converted. It has a cell for each amount. Lesser differences get a note."""
    units = [text_of(cell).strip().casefold() for cell in cells]
    usual = pd.Series(np.abs(amounts)).groupby(units).median().drop("", errors="ignore")
    if len(usual) < 2:
        return
    mixed = f"{quote(name)} gives {quote(target)} in {join_truncated(map(quote, usual.index))}"
    advice = f"Use one unit, or give [[keep={name}={pd.Series(units).mode()[0]}]]."
    if usual.max() > OTHER_SCALE * usual.min():
        raise InputError(
            f"{mixed}, which are not one scale. {advice} If it is no unit, use [[categorical]]."
        )
    yield Note(f"{mixed}, and nothing is converted. {advice}", Concern.HIGH)


def area_notes(columns: Mapping[int, Column], roles: Mapping[int, ColumnRole]) -> Iterator[Note]:
    """A note for each fitted category whose levels are different units of area."""
    for column in (c for p, c in columns.items() if roles[p].role == Role.CATEGORY):
        names_units = len(column.counts) <= FEW_VALUES and column.share(_area_unit) > 0.9
        if names_units and len(units := {*filter(None, map(_area_unit, column.counts))}) > 1:
            yield Note(
                f"By {quote(column.name)}, an area mixes {join_truncated(sorted(units))}, and "
                "nothing is converted. Use one unit.",
                Concern.HIGH,
            )


def _area_unit(text: str) -> str | None:
    if text[:1].isdigit():
        return None
    return name_of(text) if name_of(text) in WORDS["area_unit"] else area_unit(text)
