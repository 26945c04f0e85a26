"""How far a candidate moves the values of known properties, at one fixed date."""

from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import iso_date
from valuer.inference.predictor import Predictor
from valuer.inference.table_inputs import read_inputs
from valuer.schemas.fields import ColumnFormat
from valuer.schemas.options import Options
from valuer.tables.table import Table
from valuer_training.data.dataset import non_missing, sample_rows
from valuer_training.intake.stored_sales import kept_sales, naming_columns, training_table

SAMPLE_ROWS = 2_000


class Movement(NamedTuple):
    """Shares of the value. For a classifier they are differences in probability, and for a target
    that is no price they are shares of its standard deviation."""

    median: float
    p95: float
    shared: float  # The median of the moves with their signs.
    as_of: str | None  # The date of the active version's last sale.
    lost: float  # The share of the properties that only the active version can value.


def movement(active: Predictor, candidate: Predictor) -> Movement:
    """Over a sample of the active version's roll, or else of the properties that it saw sold."""
    schema, table = active.schema, _properties(active)
    as_of = iso_date(active.artifact.market.last_day) if schema.date else None
    has_roll = active.artifact.register and active.artifact.register.roll
    options = Options.model_validate({"allow_missing": not has_roll, "as_of": as_of})
    before, after = (_values(predictor, table, options) for predictor in (active, candidate))
    scale = 1.0 if schema.target.is_class else float(non_missing(before).std()) or 1.0
    lost = np.isnan(after) & ~np.isnan(before)
    moves = (after - before) / (before if schema.target.is_price else scale)
    moves = non_missing(moves)
    median, p95 = np.quantile(np.abs(moves), [0.5, 0.95]).tolist()
    return Movement(median, p95, float(np.median(moves)), as_of, float(lost.mean()))


def _properties(active: Predictor) -> Table:
    schema, sales, register = active.schema, kept_sales(active), active.artifact.register
    if register and (roll := register.roll):
        rows = sample_rows(len(roll), SAMPLE_ROWS, 0).tolist()
        names = (
            [texts[row] for row in rows] if len(texts) else []
            for texts in (roll.ids, roll.addresses)
        )
        columns = naming_columns(schema, *names)
        return Table(tuple(columns), list(columns.values()), range(len(rows)))
    in_order, starts = active.artifact.market.by_property
    latest = in_order[np.unique(starts[starts > 0]) - 1]
    return training_table(sales.take(latest[sample_rows(len(latest), SAMPLE_ROWS, 0)]), schema)


def _values(predictor: Predictor, table: Table, options: Options) -> Floats:
    """Each row's estimate, or NaN if the version refuses the row."""
    schema, values = predictor.schema, np.full(len(table), np.nan)
    formats = dict.fromkeys(table.match(list(schema.positions)), ColumnFormat(decimal="."))
    read = read_inputs(table, schema, formats, options, predictor.resolver)
    if len(read.good):
        values[read.good] = predictor.predict_arrays(read.inputs, options).predictions.monitored
    return values
