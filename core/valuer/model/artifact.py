"""Everything that training learned. `valuer.store.format` stores it."""

from dataclasses import dataclass, replace

import numpy as np

from valuer.model.consistency import Consistency
from valuer.model.drift import DriftBaseline
from valuer.model.estimator import Estimator
from valuer.model.explain.typical import TypicalProperties
from valuer.model.intervals import Intervals
from valuer.model.market.indexing import index_properties
from valuer.model.market.market import Market
from valuer.model.market.price_index import IndexSeries
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.register import Register
from valuer.model.market.sales_table import SalesTable
from valuer.model.market.selection import Format1Ranking, Selection
from valuer.schemas.fields import Schema


@dataclass(frozen=True)
class Artifact:
    estimator: Estimator
    drift_baseline: DriftBaseline
    intervals: Intervals | None  # None for a classifier.
    selection: Selection | None  # None for a private model.
    format1_ranking: Format1Ranking | None  # In place of `selection`.
    properties: PropertyIndex | None  # None in an older model without an identifier.
    register: Register | None  # None for a private model, or one of an older format.
    price_index: IndexSeries | None
    consistency: Consistency | None
    # None in a model of format 1 or 2, which keeps its way of choosing, adjusting and explaining.
    typical: TypicalProperties | None

    @property
    def market(self) -> Market:
        """The sales that the features draw on."""
        return self.estimator.features.market

    @property
    def sales(self) -> SalesTable | None:
        """The table of sales, or None if the model is private."""
        return self.market.sales if self.selection or self.format1_ranking else None

    def with_market(self, market: Market) -> "Artifact":
        """The same model over another market."""
        features = replace(self.estimator.features, market=market)
        return replace(self, estimator=replace(self.estimator, features=features))

    def as_private(self) -> "Artifact":
        """The model with no sale to show, whose market keeps only their points and values."""
        market = replace(self.market, sales=self.market.sales.redacted())
        return replace(self.with_market(market), selection=None, register=None)

    def with_sales(self, sales: SalesTable, schema: Schema) -> "Artifact":
        """The model with more sales as evidence, in a table that starts with its own, and no refit.

        Its learners, curves, trend and intervals stay as they are.
        """
        assert self.selection, "A private model, or one of format 1, keeps no table to append to."
        added = np.arange(len(self.market.sales), len(sales))
        inputs = sales.take(added, with_texts=False).inputs(schema)
        features, estimates = self.estimator.features, np.zeros((len(added), 2))
        if hedonic := features.hedonic:
            estimates = hedonic.estimate(features.encoding.columns(inputs.raw_features), inputs)
        extended = self.with_market(self.market.extended(sales, inputs, estimates))
        if not (self.properties and self.register):
            return extended
        check = self.properties.checked, self.properties.tolerance
        index, register = index_properties(schema, sales, self.register.roll, *check)
        return replace(extended, properties=index, register=register)
