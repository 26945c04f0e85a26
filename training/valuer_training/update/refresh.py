"""A refresh: new sales become evidence, and the trend, the index and the intervals follow them.

The learners and the hedonic curves stay, so no value moves by the noise of a new fit. What they
have begun to miss is made up by the bias curves.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import iso_date, quote, timestamp
from valuer.evaluation.metrics import LEVEL
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import RegressionPredictions
from valuer.inference.predictor import Predictor
from valuer.model.artifact import Artifact
from valuer.model.features.encoding import YearShift
from valuer.model.intervals import Intervals
from valuer.model.market.market import Market
from valuer.model.market.sales_table import SalesTable
from valuer.model.transform import TargetTransform
from valuer.schemas.fields import Schema
from valuer.schemas.manifest import Manifest
from valuer_training.data.dataset import Dataset
from valuer_training.features.consistency import fit_consistency
from valuer_training.features.price_index import fit_price_index
from valuer_training.features.search import MAX_LAG_DAYS
from valuer_training.intake.fields import holds_years
from valuer_training.intake.register import make_register
from valuer_training.update.bias import with_bias_curves
from valuer_training.update.levels import with_fields, with_levels
from valuer_training.update.merge import Merged
from valuer_training.update.outcomes import outcomes_by, outcomes_by_active
from valuer_training.update.trend import with_new_trend

MAX_AGE_DAYS = 365
MAX_GROWTH = 0.25
MAX_LOST_SHARE = 0.05  # Of the fitted sales, which may be corrected or taken out without a refit.
MIN_OLD_SCORES = 500  # The old errors weigh as a year's sales do, and at least as so many.


def fitted_at(manifest: Manifest) -> str:
    """When a version's learners were fitted."""
    return manifest.update.fitted_at if manifest.update else manifest.trained_at


def why_refit(active: Predictor, merged: Merged, recoded: Sequence[str]) -> str | None:
    """Why a refresh will not do, or None if it will. `recoded` is as the gate has it."""
    artifact, sales, schema = active.artifact, merged.sales, merged.schema
    market, prices = artifact.market, sales.prices[sales.usable]
    if active.manifest.method != "auto" or schema.target.is_class:
        return f"the method {active.manifest.method} learns from new sales only by a fit"
    if not (artifact.typical and market.search):
        return "the active version was stored by an earlier release"
    if recoded:
        return (
            f"{quote(recoded[0])} was mostly one value, and now has others that mislead the model"
        )
    fitted = len(market.search.order)
    if further := schema.kinds[len(active.schema.kinds) :]:
        return f"{quote(further[0])} is a new kind of property"
    if {"positive": prices <= 0, "non_negative": prices < 0}.get(
        schema.target.sign, prices[:0]
    ).any():
        return f"{quote(schema.target.name)} was never as low as {prices.min():g}"
    age = datetime.now(UTC) - datetime.fromisoformat(fitted_at(active.manifest))
    later = sales.days[sales.usable] >= market.days[:fitted].max() + MAX_AGE_DAYS
    if age >= timedelta(MAX_AGE_DAYS) or later.any():
        return "the learners are a year old"
    if len(prices) >= (1 + MAX_GROWTH) * fitted:
        return f"the sales have grown by a quarter, from {fitted:,} to {len(prices):,}"
    if (lost := int((~sales.usable[:fitted]).sum())) > MAX_LOST_SHARE * fitted:
        return f"{lost:,} of the sales that the learners were fitted on have changed or gone"
    return None


def refreshed(active: Predictor, merged: Merged) -> Predictor:
    """The active version with the merged sales. It is not stored yet."""
    sales, rows = merged.sales, np.flatnonzero(merged.sales.usable)
    schema = _with_dates(merged.schema, sales.days[rows])
    artifact = _with_evidence(active, schema, sales)
    data = Dataset(schema, sales.take(rows, with_texts=False), sales.properties[rows])
    assert artifact.register
    properties, register = make_register(schema, sales, artifact.register.roll, private=False)
    intervals = artifact.intervals
    if intervals and len(merged.added):
        unseen = outcomes_by_active(active, merged.schema, sales, merged.added)
        recent = active.artifact.market.days > active.artifact.market.last_day - 365
        intervals = _recalibrated(
            intervals, unseen, artifact.estimator.transform, int(recent.sum())
        )
    artifact = replace(
        artifact, properties=properties, register=register, intervals=intervals,
        price_index=fit_price_index(data, private=False),
        consistency=fit_consistency(data, private=False),
    )  # fmt: skip
    changes = {
        "trained_at": timestamp(),
        "schema_": schema,
        "data_sha256": data.sha256,
        "rows": len(data),
        "properties": len(register.is_building),
    }
    return Predictor(active.name, 0, active.manifest.model_copy(update=changes), artifact)


def on_unseen_sales(active: Predictor, merged: Merged, tested: Ints) -> Outcomes:
    """What a refresh without the `tested` rows makes of them."""
    sales = merged.sales.excluding(dict.fromkeys(tested.tolist(), "tested"))
    artifact = _with_evidence(active, merged.schema, sales)
    return outcomes_by(artifact, merged.schema, sales.take(tested, with_texts=False))


def _with_dates(schema: Schema, days: Floats) -> Schema:
    """The schema with the range of these sale dates, whose end is the default valuation date."""
    if (position := schema.date_position) is None:
        return schema
    low, high = float(np.nanmin(days)), float(np.nanmax(days))
    return with_fields(schema, {position: {"low": low, "high": high, "example": iso_date(high)}})


def _with_evidence(active: Predictor, schema: Schema, sales: SalesTable) -> Artifact:
    """The model with further sales, a new trend and new bias curves, but with its old register."""
    artifact, known = (
        with_levels(active.artifact, active.schema, schema),
        active.artifact.market.sales,
    )
    shift = _year_shift(artifact.market, schema)
    features = artifact.estimator.features.with_encodings(partial(replace, year_shift=shift))
    bare = replace(
        artifact, estimator=replace(artifact.estimator, features=features), register=None
    )
    estimator = bare.with_sales(sales, schema).estimator
    new_rows = np.setdiff1d(np.flatnonzero(sales.usable), np.flatnonzero(known.usable))
    estimator = replace(estimator, features=with_new_trend(estimator.features, schema, new_rows))
    return replace(artifact, estimator=with_bias_curves(estimator, schema))


def _year_shift(market: Market, schema: Schema) -> YearShift | None:
    """For the fields in which the learners saw years after their last sale's, if there are any."""
    assert market.search
    if (date_position := schema.date_position) is None:
        return None
    fitted, positions = slice(len(market.search.order)), []
    last_year = date.fromordinal(int(market.days[fitted].max())).year
    for position, field in enumerate(schema.fields):
        values = market.sales.raw_features[fitted, position]
        if field.kind == "number" and holds_years(values) and (values > last_year).any():
            positions.append(position)
    day = schema.fields[date_position].high or 0.0
    return (
        YearShift(np.array(positions), float(last_year), date_position, day) if positions else None
    )


def _recalibrated(
    intervals: Intervals, unseen: Outcomes, transform: TargetTransform, yearly_sales: int
) -> Intervals:
    """The intervals with the errors that the active version made on sales that it had not seen."""
    predictions, old = unseen.predictions, intervals.conformity_scores
    assert isinstance(predictions, RegressionPredictions)
    if unseen.days is not None:
        until = max(intervals.calibrated_until, float(unseen.days.max()) + MAX_LAG_DAYS)
        intervals = replace(intervals, calibrated_until=until)
    if predictions.high is None or not (quantile := intervals.quantile(LEVEL)):
        return intervals
    truth, estimate, high = map(
        transform.forward, (unseen.y_true, predictions.estimate, predictions.high)
    )
    uncapped = predictions.high < transform.cap
    new = quantile * np.abs(truth - estimate)[uncapped] / (high - estimate)[uncapped]
    weight = min(max(yearly_sales, MIN_OLD_SCORES) / len(old), 1.0)
    count, weights = len(old) + len(new), np.r_[np.full(len(old), weight), np.ones(len(new))]
    levels = (np.arange(count) + 0.5) / count
    scores = np.quantile(np.r_[old, new], levels, weights=weights, method="inverted_cdf")
    return replace(intervals, conformity_scores=scores)
