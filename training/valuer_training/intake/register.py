"""Indexes a model's properties, after judging whether its identifiers can be trusted alone."""

import numpy as np

from valuer.inference.parsers import KM_PER_DEGREE
from valuer.model.market.identity import is_row_number
from valuer.model.market.indexing import index_properties
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.register import Register
from valuer.model.market.roll import Roll
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import KM_PER_UNIT, Schema
from valuer.tables.table import name_key
from valuer_training.intake.vocabulary import says

SAME_PLACE_KM = 0.1
MAX_ROW_DIGITS = 6  # A caller's own row number is no longer.


def make_register(
    schema: Schema, sales: SalesTable, roll: Roll | None, *, private: bool
) -> tuple[PropertyIndex, Register]:
    """An identifier that a caller's row number could be taken for is checked against the fields.

    So is any `id` of a private model, which has no record to set the fields against.
    """
    name, checked, tolerance = schema.id or "", list[int](), 0.0
    short = (text.isdecimal() and len(text.lstrip("0")) <= MAX_ROW_DIGITS for text in sales.ids)
    numbers_rows = is_row_number(sales.ids) and not (roll or says(name, "property"))
    if numbers_rows or (name_key(name) == "id" and (private or any(short))):
        undated = [p for p in range(len(schema.fields)) if p != schema.date_position]
        checked = list(schema.coordinates or undated)
        if schema.coordinates:
            tolerance = SAME_PLACE_KM / (KM_PER_UNIT[schema.xy_unit] or KM_PER_DEGREE)
    roll = roll if roll and not private else Roll.empty(schema)
    return index_properties(schema, sales, roll, np.array(checked, np.int64), tolerance)
