"""Tells which rows are sales of one property, so that no test divides them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from valuer.arrays import Floats, Ints
from valuer.schema import level_key
from valuer.tables.cells import is_blank, text_of
from valuer.tables.table import Table
from valuer_training.intake.kinds import IDENTIFYING
from valuer_training.intake.roles import Decision


def identifiers(table: Table, name: str | None) -> tuple[str, ...]:
    position = table.match([name]).get(name) if name else None
    return () if position is None else tuple(text_of(c).strip() for c in table.columns[position])


def property_column(decisions: Iterable[Decision]) -> str | None:
    """The identifier that is likeliest to name the property."""
    found = {d.reason: d.column for d in reversed([*decisions]) if d.role == "identifier"}
    return next((found[reason] for reason in IDENTIFYING if reason in found), None)


def groups(values: Floats, amounts: Floats, ids: tuple[str, ...]) -> Ints:
    """Rows are linked by a shared identifier, and by being identical."""
    contents = pd.util.hash_pandas_object(pd.DataFrame(np.c_[values, amounts]), index=False)
    links = [pd.factorize(contents)[0]]
    if ids:
        keys = [f"\0{row}" if is_blank(text) else level_key(text) for row, text in enumerate(ids)]
        links.append(len(values) + pd.factorize(np.array(keys, object))[0])
    graph = coo_array((np.ones(len(values)), (links[0], links[-1])), shape=(2 * len(values),) * 2)
    groups: Ints = connected_components(graph, directed=False)[1][links[0]].astype(np.int64)
    return groups
