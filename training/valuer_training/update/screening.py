"""Screens the known sales and the new ones together, by the rules of training."""

from dataclasses import replace

import numpy as np

from valuer.base.text import join_truncated
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import UNKNOWN_LEVEL, Schema
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import Note
from valuer_training.data.spec import Spec
from valuer_training.intake.screening import is_sale_price, screened_rows


def is_screened(spec: Spec, schema: Schema, known: SalesTable) -> bool:
    """Whether training looked for sales that are not at market."""
    if spec.keep_all_sales or schema.target.is_class:
        return False
    return is_sale_price(schema.target.name, known.prices[known.usable])


def screened(sales: SalesTable, schema: Schema, known: SalesTable, notes: list[Note]) -> SalesTable:
    """The table with all its sales screened together, so that their order does not matter."""
    rows = np.flatnonzero(sales.on_record)
    reasons = screened_rows(Dataset(schema, sales.take(rows), rows))
    sales = sales.excluding({row: reasons.get(n, "") for n, row in enumerate(rows.tolist())})
    old = rows[rows < len(known)]
    if len(changed := old[sales.usable[old] != known.usable[old]]):
        now = {r: sales.excluded_reasons[r] if known.usable[r] else "now evidence" for r in changed}
        states = (f"{sales.sale_ids[row]} ({reason})" for row, reason in now.items())
        found = f"Screening now judges {len(changed):,} of the known sales otherwise"
        notes.append(Note(f"{found}: {join_truncated(states, 10, '; ')}."))
    # A sale that was screened out has lost any level that no other had.
    raw_features = sales.raw_features.copy()
    for field, values in zip(schema.fields, raw_features.T, strict=False):
        if field.levels:
            values[(values == UNKNOWN_LEVEL) & sales.usable] = np.nan
    return replace(sales, raw_features=raw_features)
