"""Divides the difference between two properties' predictions among the factors that differ."""

import numpy as np

from valuer.base.arrays import Bools, Floats
from valuer.model.estimator import Estimator
from valuer.model.inputs import ModelInputs
from valuer.model.market.streets import STREET_CODES
from valuer.schemas.fields import Schema


class Differences:
    """Changes one factor at a time, and runs the whole model at each step.

    A factor's amount is the mean of its steps in two opposite orders, which is its Shapley value
    if no more than two factors interact. A factor that does not differ gets exactly zero, and more
    of an increasing field never gets less than zero.
    """

    def __init__(self, estimator: Estimator, schema: Schema) -> None:
        self._estimator, self._width = estimator, len(schema.fields) + len(schema.ratios)
        by_column = [schema.factor(field.name) for field in schema.fields]
        by_column += [ratio.name * ratio.fitted for ratio in schema.ratios]
        by_column += [schema.location_factor] * len(STREET_CODES) * schema.located_by_street
        ordered = sorted(filter(None, by_column), key=lambda name: name != schema.location_factor)
        self.factors = list(dict.fromkeys(ordered))
        # A row per factor, and a column per raw feature and code of the street.
        self.members: Bools = np.array(self.factors)[:, None] == np.array(by_column)

    def between(self, starts: ModelInputs, end: ModelInputs) -> tuple[Floats, Floats]:
        """The raw predictions of `starts`, and by start, factor and output what changing it to
        the one row of `end` adds. The dates and the excluded sales stay those of each start."""
        before, after = _columns(starts), _columns(end)
        unequal = (before != after) & ~(np.isnan(before) & np.isnan(after))
        differing = [np.flatnonzero(row) for row in unequal @ self.members.T]
        # Each start takes its factors up in order, and then gives them back in the same order.
        paths = []
        for factors in differing:
            taken = self.members[factors].cumsum(axis=0) > 0
            paths.append(np.r_[[np.zeros_like(unequal[0])], taken, taken[-1:] & ~taken[:-1]])
        of_start = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
        raw = self._predict(
            starts.take(of_start), np.where(np.vstack(paths), after, before[of_start])
        )
        amounts = np.zeros((len(paths), len(self.factors), raw.shape[1]))
        firsts = np.searchsorted(of_start, np.arange(len(paths)))
        for start, (factors, path) in enumerate(
            zip(differing, np.split(raw, firsts[1:]), strict=True)
        ):
            if len(factors):
                there, back = np.split(np.diff(path, axis=0, append=path[:1]), 2)
                amounts[start, factors] = (there - back) / 2
        return raw[firsts], amounts

    def _predict(self, inputs: ModelInputs, columns: Floats) -> Floats:
        raw_features, streets = map(np.ascontiguousarray, np.hsplit(columns, [self._width]))
        changed = inputs._replace(raw_features=raw_features, streets=streets)
        return self._estimator.run(changed).raw_predictions


def _columns(inputs: ModelInputs) -> Floats:
    if inputs.streets is None:
        return inputs.raw_features
    return np.concatenate([inputs.raw_features, inputs.streets], axis=1)
