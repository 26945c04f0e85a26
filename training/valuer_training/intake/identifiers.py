"""Tells a property's identifier from a sale's and from a building's, and links rows by them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from valuer.base.arrays import Floats, Ints
from valuer.model.market.identity import NO_KEY, combine, is_row_number, text_keys
from valuer.tables.cells import text_of
from valuer.tables.table import Table
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.names import ADDRESS, IDENTIFIER, PROPERTY, SALE, says

MIN_REPEATS = 10
SAME_SALE = 0.9  # The share of a sale identifier's repeats that have the same price.
SAME_PROPERTY = 0.7  # The share of its other columns in which a property's resales agree.
MAX_COMPARED_COLUMNS = 40


def id_codes(keys: Ints) -> Ints:
    """A number from 0 up for each key. Each NO_KEY has a number of its own."""
    codes = np.full(len(keys), -1)
    codes[keys != NO_KEY] = pd.factorize(keys[keys != NO_KEY])[0]
    codes[codes < 0] = codes.max(initial=-1) + 1 + np.arange((codes < 0).sum())
    return codes


def linked(*codes: Ints) -> Ints:
    """A number for each set of rows that share any of these codes."""
    count = len(codes[0])
    others = np.concatenate([(slot + 1) * count + own for slot, own in enumerate(codes)])
    size, rows = (len(codes) + 1) * count, np.tile(np.arange(count), len(codes))
    graph = coo_array((np.ones(len(rows)), (rows, others)), shape=(size, size))
    return np.asarray(
        pd.factorize(connected_components(graph, directed=False)[1][:count])[0], np.int64
    )


def row_codes(*columns: Floats | Ints) -> Ints:
    """A number for each distinct row."""
    return pd.factorize(combine(*columns))[0].astype(np.int64)


def refine_identifiers(
    table: Table, roles: Mapping[int, ColumnRole], amounts: Floats, spec: Spec
) -> dict[int, ColumnRole]:
    """New roles for the identifiers that name a sale, or a building of many homes."""
    changed = {}
    candidates = [
        p for p, own in roles.items() if own.role == Role.IDENTIFIER and own.column != spec.id
    ]
    fields = [p for p, own in roles.items() if own.role in (Role.NUMBER, Role.CATEGORY)]
    places = [p for p, own in roles.items() if own.role in (Role.LATITUDE, Role.X)]
    for position in candidates:
        name, codes = (
            roles[position].column,
            id_codes(text_keys([text_of(c) for c in table.columns[position]])),
        )
        order = np.argsort(codes, kind="stable")
        pairs = np.c_[order[:-1], order[1:]][np.diff(codes[order]) == 0]
        pairs, repeats = pairs[:: len(pairs) // 500 + 1], len(pairs) >= MIN_REPEATS
        one_price = repeats and np.mean(amounts[pairs[:, 0]] == amounts[pairs[:, 1]]) >= SAME_SALE
        agreement = _agreement(table, fields[:MAX_COMPARED_COLUMNS], pairs) if repeats else 1.0
        if says(name, SALE) or (one_price and agreement < 1 and not says(name, PROPERTY | ADDRESS)):
            changed[position] = ColumnRole(
                name, Role.SALE_IDENTIFIER, "it names a sale, not a property"
            )
        elif agreement < SAME_PROPERTY and not says(name, IDENTIFIER | PROPERTY):
            in_one_place = bool(places) and _agreement(table, places, pairs) > SAME_SALE
            if (in_one_place or not says(name, ADDRESS)) and not spec.features:
                changed[position] = ColumnRole(
                    name, Role.CATEGORY, "rows that share it are different homes"
                )
    return changed


def _agreement(table: Table, columns: Sequence[int], pairs: Ints) -> float:
    same = [table.columns[c][a] == table.columns[c][b] for c in columns for a, b in pairs.tolist()]
    return sum(same) / len(same) if same else 1.0


def property_column(table: Table, roles: Mapping[int, ColumnRole]) -> str | None:
    """The identifier that is likeliest to name the property. A sale's is the last resort."""

    def likelihood(position: int) -> tuple[bool, ...]:
        own, texts = roles[position], [text_of(cell).strip() for cell in table.columns[position]]
        return (
            own.role == Role.IDENTIFIER,
            not is_row_number(texts),
            says(own.column, PROPERTY),
            says(own.column, IDENTIFIER),
            says(own.column, ADDRESS),
        )

    found = [p for p, own in roles.items() if own.role in (Role.IDENTIFIER, Role.SALE_IDENTIFIER)]
    return roles[max(found, key=likelihood)].column if found else None
