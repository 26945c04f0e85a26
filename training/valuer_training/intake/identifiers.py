"""Tells a property's identifier from a sale's and from a building's, and links rows by them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from valuer.base.arrays import Floats, Ints
from valuer.model.market.identity import NO_KEY, combine, is_row_number, property_numbers, text_keys
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Schema
from valuer.tables.cells import text_of
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.rules import ASKED, Column
from valuer_training.intake.vocabulary import says, says_code

MIN_REPEATS = 10
SAME_SALE = 0.9  # The share of a sale identifier's repeats that have the same price.
SAME_PROPERTY = 0.7  # The share of its other columns in which a property's resales agree.
UNRELATED = 0.2  # Rows are unrelated if they go less of the way from chance to full agreement.
MAX_COMPARED_COLUMNS = 40
DIFFERENT_HOMES = "rows that share it are different homes"

_LONG_CODE = re.compile(r"(?=(?:\D*\d){5})\w+(?:[-/. ]\w+){0,3}")


def id_codes(keys: Ints) -> Ints:
    """A number from 0 up for each key. Each NO_KEY has a number of its own."""
    codes = np.full(len(keys), -1)
    codes[keys != NO_KEY] = pd.factorize(keys[keys != NO_KEY])[0]
    codes[codes < 0] = codes.max(initial=-1) + 1 + np.arange((codes < 0).sum())
    return codes


def linked(*codes: Ints) -> Ints:
    """A number for each set of rows that share any of these codes."""
    count = len(codes[0])
    others = np.concatenate([(slot + 1) * count + code for slot, code in enumerate(codes)])
    size, rows = (len(codes) + 1) * count, np.tile(np.arange(count), len(codes))
    graph = coo_array((np.ones(len(rows)), (rows, others)), shape=(size, size))
    return row_codes(connected_components(graph, directed=False)[1][:count].astype(np.int64))


def row_codes(*columns: Floats | Ints) -> Ints:
    """A number for each distinct row."""
    return pd.factorize(combine(*columns))[0].astype(np.int64)


def refine_identifiers(
    columns: Mapping[int, Column], roles: Mapping[int, ColumnRole], spec: Spec, amounts: Floats
) -> dict[int, ColumnRole]:
    """New roles for the columns that name a sale, a building of many homes, or no one thing."""

    def having(*wanted: Role) -> dict[int, Column]:
        return {p: column for p, column in columns.items() if roles[p].role in wanted}

    fields = list(having(Role.NUMBER, Role.CATEGORY).values())[:MAX_COMPARED_COLUMNS]
    places, changed = list(having(Role.LATITUDE, Role.X).values()), {}
    for position, column in having(Role.NUMBER, Role.CATEGORY).items():
        if roles[position].reason != ASKED and not spec.features and _is_deed(column, amounts):
            changed[position] = Role.SALE_IDENTIFIER, "rows that share its code share their price"
    for position, column in having(Role.IDENTIFIER).items():
        if (name := column.name) == spec.id:
            continue
        pairs = _pairs(column)
        pairs, repeats = pairs[:: len(pairs) // 500 + 1], len(pairs) >= MIN_REPEATS
        one_price = repeats and np.mean(amounts[pairs[:, 0]] == amounts[pairs[:, 1]]) >= SAME_SALE
        agreement = _agreement(fields, pairs) if repeats else 1.0
        is_deed = one_price and agreement < 1 and not says(name, "property", "address")
        if is_deed or says(name, "sale"):
            changed[position] = Role.SALE_IDENTIFIER, "it names a sale, not a property"
        elif agreement < SAME_PROPERTY and not says(name, "identifier", "property"):
            in_one_place = bool(places) and _agreement(places, pairs) > SAME_SALE
            if (in_one_place or not says(name, "address")) and not spec.features:
                changed[position] = Role.CATEGORY, DIFFERENT_HOMES
        elif repeats and says(name, "property") and not says(name, "identifier"):
            strangers = np.c_[pairs[:, 0], np.roll(pairs[:, 1], len(pairs) // 2)]
            chance = _agreement(fields, strangers)
            if agreement - chance < UNRELATED * (1 - chance):
                changed[position] = Role.LEFT_OUT, DIFFERENT_HOMES
    return {p: ColumnRole(columns[p].name, *change) for p, change in changed.items()}


def _pairs(column: Column) -> Ints:
    """Each row beside the next that has the same text."""
    codes = id_codes(text_keys(list(map(text_of, column.cells))))
    order = np.argsort(codes, kind="stable")
    return np.asarray(np.c_[order[:-1], order[1:]][np.diff(codes[order]) == 0])


def _is_deed(column: Column, amounts: Floats) -> bool:
    """Whether a column of many long codes has one price to nearly each code that repeats."""
    is_code = column.kind.role == Role.CATEGORY or says_code(column.name)
    if not (
        is_code and column.could_number_deeds and column.share(_LONG_CODE.fullmatch) > SAME_SALE
    ):
        return False
    pairs = _pairs(column)
    same = pd.Series(amounts[pairs[:, 0]] == amounts[pairs[:, 1]])
    by_code = same.groupby([text_of(column.cells[row]) for row in pairs[:, 0].tolist()]).all()
    return len(pairs) >= MIN_REPEATS and bool(by_code.mean() >= SAME_SALE)


def _agreement(columns: Sequence[Column], pairs: Ints) -> float:
    same = [column.cells[a] == column.cells[b] for column in columns for a, b in pairs.tolist()]
    return sum(same) / len(same) if same else 1.0


def property_column(columns: Mapping[int, Column], roles: Mapping[int, ColumnRole]) -> str | None:
    """The identifier that is likeliest to name the property. A sale's is the last resort."""

    def likelihood(position: int) -> tuple[bool, ...]:
        column = columns[position]
        numbers_rows = is_row_number([text_of(cell).strip() for cell in column.cells])
        is_filled = 2 * column.filled > len(column.cells)
        named = (says(column.name, topic) for topic in ("property", "identifier", "address"))
        return roles[position].role == Role.IDENTIFIER, not numbers_rows, is_filled, *named

    named = [p for p in roles if roles[p].role in (Role.IDENTIFIER, Role.SALE_IDENTIFIER)]
    return roles[max(named, key=likelihood)].column if named else None


def grouped(schema: Schema, sales: SalesTable) -> Dataset:
    """The sales with their property numbers, and the groups that no split may divide."""
    named = row_codes(property_numbers(sales.keys, sales.days))
    deeds = [id_codes(text_keys(sales.deeds))] if sales.deeds else []
    groups = linked(row_codes(*sales.raw_features.T, sales.prices), named, *deeds)
    # Without dates, only leaving out a row's whole group keeps its copies from being its evidence.
    properties = named if schema.date else groups
    return Dataset(schema, replace(sales, properties=properties), groups)
