"""The adjustment grid: what the model makes of each difference between a sale and the subject."""

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.estimator import Estimator
from valuer.model.explain.contributions import allocate
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.inputs import ModelInputs, model_inputs
from valuer.schemas.fields import Schema

MARKET_CHANGE = "market change"


class Adjuster:
    """Moves a comparable to the valuation date, then to the subject's place, and then gives it the
    subject's fields, one factor at a time.

    Both properties are left out of the evidence throughout, so no adjustment draws on the
    comparable's own price.
    """

    def __init__(self, estimator: Estimator, schema: Schema) -> None:
        self._estimator, self._schema, self._ratios = estimator, schema, ratio_positions(schema)
        factors = [schema.factor(field.name) for field in schema.fields]
        self._location = schema.location_factor if schema.location_factor in factors else None
        apart = {self._location, schema.date}
        self._factors = [factor for factor in dict.fromkeys(factors) if factor not in apart]
        # Row k says which fields are the subject's once k factors have been changed.
        taken = ([*apart, *self._factors[:step]] for step in range(len(self._factors) + 1))
        self._taken = np.array([[factor in these for factor in factors] for these in taken])

    def grids(
        self, subject: ModelInputs, raw_features: Floats, prices: Floats, properties: Ints
    ) -> list[list[tuple[str, float]]]:
        """For one subject and some sales, each sale's factors and amounts in the target's units."""
        transform, steps = self._estimator.transform, self._steps(subject, raw_features, properties)
        names = [MARKET_CHANGE, self._location or "", *self._factors]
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

    def market_change(self, raw_features: Floats, day: float) -> Floats:
        """How far the market moved from each sale's date to `day`, on the fitted scale."""
        if (position := self._schema.date_position) is None:
            return np.zeros(len(raw_features))
        features, moved = self._estimator.features, raw_features.copy()
        moved[:, position] = day
        then, now = (features.encoding.columns(rows) for rows in (raw_features, moved))
        if hedonic := features.hedonic:
            _, trend = (hedonic.estimate(now) - hedonic.estimate(then)).T
            return np.asarray(trend)
        return (self._estimator.raw_predictions(now) - self._estimator.raw_predictions(then))[:, 0]

    def _steps(self, subject: ModelInputs, raw_features: Floats, properties: Ints) -> Floats:
        """Per sale, on the fitted scale: market change, location, then each other factor."""
        estimator, count, fields = self._estimator, len(raw_features), len(self._schema.fields)
        both = subject.take(np.zeros(2 * count, np.int64))._replace(own_sales=False)
        both.excluded[:, 1] = np.tile(properties, 2)
        both.raw_features[count:] = raw_features
        if (position := self._schema.date_position) is not None:
            both.raw_features[:, position] = both.days
        forward = estimator.run(both)
        mixed = np.where(self._taken, both.raw_features[0, :fields], raw_features[:, None, :fields])
        held = np.repeat(forward.features[:count], len(self._taken), axis=0)
        steps = model_inputs(with_ratios(mixed.reshape(-1, fields), self._ratios), self._schema)
        changed = estimator.features.with_fields(held, steps)
        path = estimator.raw_predictions(changed).reshape(count, -1)
        by_factor, rest = np.diff(path, axis=1), path[:, 0] - forward.raw_predictions[count:, 0]
        rest[np.abs(rest) < 1e-12 * np.abs(path[:, 0])] = 0
        if not self._location and self._factors:  # What is left then comes of those same factors.
            by_factor += [allocate(*pair) for pair in zip(rest, by_factor, strict=True)]
        market = self.market_change(raw_features, float(subject.days[0]))
        return np.column_stack([market, rest * bool(self._location), by_factor])
