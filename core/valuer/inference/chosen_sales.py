"""The sales that a caller excludes from the comparables, or includes among them."""

from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from valuer.base.arrays import Ints
from valuer.base.text import iso_date, quote
from valuer.errors import option_error
from valuer.model.inputs import ModelInputs
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Schema
from valuer.schemas.options import SALE_LISTS, Options


class Chosen(NamedTuple):
    """Rows of the table of sales."""

    excluded: Ints
    included: Ints


class SaleChooser:
    """Finds sales by their ids, and refuses those that cannot stand in a grid."""

    def __init__(self, sales: SalesTable, schema: Schema) -> None:
        self._sales, self._schema = sales, schema

    def chosen(self, options: Options) -> Chosen:
        """The sales that the options name, or InputError."""
        excluded, included = (
            [self._row(option, sale_id) for sale_id in getattr(options, option)]
            for option in SALE_LISTS
        )
        for row in included:
            if row in excluded:
                self._refuse("include_sales", row, "is excluded too")
            if not self._sales.usable[row]:
                why = f"was left out of the model ({self._sales.excluded_reasons[row]})"
                self._refuse("include_sales", row, why)
        return Chosen(np.array(excluded, np.int64), np.array(included, np.int64))

    def check(self, chosen: Chosen, subject: ModelInputs) -> None:
        """Refuse a sale that is after one subject's valuation date, or is included and its own."""
        sales, day = self._sales, float(subject.days[0])
        for option, rows in zip(SALE_LISTS, chosen, strict=True):
            for row in rows[sales.days[rows] > day].tolist():
                sold = (
                    f"is of {iso_date(sales.days[row])}, after the valuation date, {iso_date(day)}"
                )
                self._refuse(option, row, sold)
        for row in chosen.included[sales.properties[chosen.included] == subject.excluded[0, 0]]:
            self._refuse("include_sales", row, "is the property's own, so it is in its history")

    def described(self, chosen: Chosen) -> dict[str, Any]:
        """The answer's `selection`."""
        table, decode = self._sales, self._schema.target.decode
        rows = np.concatenate(chosen).tolist()
        sales = [table.naming(row) | {"value": decode(float(table.prices[row]))} for row in rows]
        ids = {key: [table.sale_ids[row] for row in its] for key, its in chosen._asdict().items()}
        return {**ids, "sales": sales}

    @cached_property
    def _rows(self) -> dict[str, int]:
        ids = self._sales.sale_ids
        return {ids[row]: row for row in np.flatnonzero(self._sales.on_record).tolist()}

    def _row(self, option: str, sale_id: str) -> int:
        if sale_id not in self._rows:
            message = f"[[{option}]]: no sale has the id {quote(sale_id)}. Give its `sale_id`."
            raise option_error(option, message, "unknown_sale")
        return self._rows[sale_id]

    def _refuse(self, option: str, row: int, why: str) -> NoReturn:
        message = f"[[{option}]]: the sale {quote(self._sales.sale_ids[row])} {why}."
        raise option_error(option, message)
