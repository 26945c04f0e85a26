"""Everything that training learned. `valuer.store.format` stores it."""

from dataclasses import dataclass

from valuer.model.consistency import Consistency
from valuer.model.drift import DriftBaseline
from valuer.model.estimator import Estimator
from valuer.model.intervals import Intervals
from valuer.model.market.price_index import IndexSeries
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.sales import Sales


@dataclass(frozen=True)
class Artifact:
    estimator: Estimator
    drift_baseline: DriftBaseline
    intervals: Intervals | None  # None for a classifier.
    sales: Sales | None  # None for a private model.
    properties: PropertyIndex | None  # None without an identifier.
    price_index: IndexSeries | None
    consistency: Consistency | None
