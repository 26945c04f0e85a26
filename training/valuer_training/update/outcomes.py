"""Values rows of a table of sales by some version, which need not have been fitted on them."""

import numpy as np

from valuer.base.arrays import Ints
from valuer.evaluation.metrics import LEVEL
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictor import Predictor
from valuer.inference.tasks import task_of
from valuer.model.artifact import Artifact
from valuer.model.inputs import NO_PROPERTY
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Schema
from valuer_training.update.levels import recoded

# Every month brings a comparison, so it takes more than usual to call a candidate clearly worse.
CLEAR_ERRORS = 3.0
MIN_TESTED_ROWS = 10


def outcomes_by(artifact: Artifact, schema: Schema, sales: SalesTable) -> Outcomes:
    """Each sale's prediction at its own date. Its properties are numbered as the artifact's are."""
    inputs, estimator = sales.inputs(schema), artifact.estimator
    inputs.excluded[inputs.excluded > artifact.market.sales.properties.max()] = NO_PROPERTY
    target, forward = schema.target, estimator.run(inputs)
    predictions = task_of(target).predict(forward, estimator.transform, artifact.intervals, LEVEL)
    days = inputs.days if schema.date else None
    return Outcomes(target, target.y_true(sales.prices), predictions, days, predictions.grades())


def outcomes_by_active(
    active: Predictor, schema: Schema, sales: SalesTable, rows: Ints
) -> Outcomes:
    """As `outcomes_by`, for some rows of a table whose `schema` has further levels."""
    taken = recoded(sales.take(rows, with_texts=False), schema, active.schema)
    return outcomes_by(active.artifact, active.schema, taken)


def tested_rows(sales: SalesTable, added: Ints) -> Ints:
    """The later half of the added rows, on which versions are compared; or none if they are few."""
    order = np.lexsort((np.random.default_rng(0).random(len(added)), sales.days[added]))
    tested = np.sort(added[order[len(added) // 2 :]])
    return tested if len(tested) >= MIN_TESTED_ROWS else tested[:0]
