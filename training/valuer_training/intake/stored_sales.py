"""Gives a stored model's own sales back as a table, to train on again."""

from collections.abc import Sequence

from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.model.market.addresses import PART
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Schema
from valuer.tables.cells import Cell
from valuer.tables.table import Table


def kept_sales(predictor: Predictor) -> SalesTable:
    """A version's table of sales, or InputError if it keeps none to train on again."""
    artifact = predictor.artifact
    if not artifact.selection:
        why = "was stored by an earlier release" if artifact.sales else "is private"
        raise InputError(
            f"Version {predictor.version} of {predictor.name} {why}, so it does not keep its "
            f"training rows. Give the whole table: valuer train FILE --like {predictor.name}"
        )
    return artifact.market.sales


def naming_columns(
    schema: Schema, ids: Sequence[str], addresses: Sequence[str]
) -> dict[str, Sequence[Cell]]:
    """Some rows' identifiers and addresses, as the columns that they came from."""
    columns: dict[str, Sequence[Cell]] = {schema.id: ids} if schema.id and ids else {}
    count = len(schema.address)
    parts = [[*address.split(PART, count - 1), *[""] * count][:count] for address in addresses]
    return columns | dict(zip(schema.address, zip(*parts, strict=True), strict=False))


def training_table(sales: SalesTable, schema: Schema) -> Table:
    """Some sales as a table of typed cells, to train on."""
    columns = naming_columns(schema, sales.ids, sales.addresses)
    if schema.deed and sales.deeds:
        columns[schema.deed] = sales.deeds
    for field, values in zip(schema.fields, sales.raw_features.T, strict=False):
        columns[field.name] = list(map(field.decode, values.tolist()))
    columns[schema.target.name] = list(map(schema.target.decode, sales.prices.tolist()))
    columns |= sales.shown
    return Table(tuple(columns), list(columns.values()), range(2, len(sales) + 2))
