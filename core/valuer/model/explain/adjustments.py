"""The adjustment grid: what the model makes of each difference between a sale and the subject."""

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.artifact import Artifact
from valuer.model.explain.differences import Differences
from valuer.model.explain.older_formats import HeldEvidenceSteps
from valuer.model.inputs import ModelInputs
from valuer.schemas.fields import Schema

MARKET_CHANGE = "market change"


class Adjuster:
    """Moves a comparable to the valuation date, then to the subject's place, and then gives it the
    subject's fields, one factor at a time.

    Both properties are left out of the evidence throughout, so no adjustment draws on the
    comparable's own price.
    """

    def __init__(self, artifact: Artifact, schema: Schema) -> None:
        self._estimator, self._schema, self._sales = (
            artifact.estimator,
            schema,
            artifact.market.sales,
        )
        self._moves = artifact.price_index.moves if artifact.price_index else None
        steps = Differences if artifact.typical else HeldEvidenceSteps
        self._differences = steps(artifact.estimator, schema)

    def grids(self, subject: ModelInputs, rows: Ints) -> list[list[tuple[str, float]]]:
        """For one subject and some sales, each sale's factors and amounts in the target's units."""
        transform, prices = self._estimator.transform, self._sales.prices[rows]
        steps = np.c_[self.market_change(rows, float(subject.days[0])), self._steps(subject, rows)]
        names = [MARKET_CHANGE, *self._differences.factors]
        reached = transform.forward(prices)[:, None] + steps.cumsum(axis=1)
        values = transform.inverse(reached.ravel()).reshape(reached.shape)
        values[:, 0] = np.where(steps[:, 0] == 0, prices, values[:, 0])
        grids = []
        for price, after, changes in zip(prices.tolist(), values.tolist(), steps, strict=True):
            grids.append(grid := list[tuple[str, float]]())
            for name, value, change in zip(names, after, changes, strict=True):
                if change:
                    grid.append((name, value - price))
                    price = value
        return grids

    def market_change(self, rows: Ints, day: float) -> Floats:
        """How far the market moved from each sale's date to `day`, on the fitted scale.

        That is by the index of the sale's kind and district, or with none by the model's trend.
        """
        if (position := self._schema.date_position) is None:
            return np.zeros(len(rows))
        sold, estimator = self._sales.take(rows, with_texts=False), self._estimator
        inputs, forward = sold.inputs(self._schema), estimator.transform.forward
        if self._moves:
            rise = self._moves.change(sold.raw_features, inputs.days, day)
            return forward(sold.prices * np.exp(rise)) - forward(sold.prices)
        features, moved = estimator.features, sold.raw_features.copy()
        moved[:, position] = day
        then, now = (features.encoding.columns(each) for each in (sold.raw_features, moved))
        if hedonic := features.hedonic:
            _, trend = (hedonic.estimate(now, inputs) - hedonic.estimate(then, inputs)).T
            return np.asarray(trend)
        return (estimator.raw_predictions(now) - estimator.raw_predictions(then))[:, 0]

    def _steps(self, subject: ModelInputs, rows: Ints) -> Floats:
        """Per sale, each factor's step on the fitted scale, at the valuation date."""
        sold = self._sales.take(rows, with_texts=False).inputs(self._schema)
        starts = subject.take(np.zeros(len(rows), np.int64))._replace(
            raw_features=sold.raw_features, streets=sold.streets, own_sales=False
        )
        starts.excluded[:, 1] = self._sales.properties[rows]
        end = subject._replace(raw_features=subject.raw_features.copy())
        if (position := self._schema.date_position) is not None:
            starts.raw_features[:, position] = end.raw_features[:, position] = subject.days[0]
        return self._differences.between(starts, end)[1][..., 0]
