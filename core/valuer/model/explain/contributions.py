"""Divides a prediction among the factors that a caller knows."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.estimator import Estimator


class Explainer:
    """Each component divides its output among groups of features.

    The first groups are the factors. Then comes a group for each feature that follows the hedonic
    estimate, and one for features of no factor. What those earn is passed on to the factors.
    """

    def __init__(self, estimator: Estimator) -> None:
        self._estimator, features = estimator, estimator.features
        self.factors = list(dict.fromkeys(factor for factor in features.factors if factor))
        self._followers = features.followers
        self._unnamed = len(self.factors) + len(self._followers)
        self._groups = np.array(
            [self.factors.index(factor) if factor else self._unnamed for factor in features.factors]
        )
        self._groups[list(self._followers)] = len(self.factors) + np.arange(len(self._followers))

    def contributions(self, row: Floats, output: int = 0) -> tuple[float, Floats]:
        """The base and each factor's amount, on the fitted scale, for one row of features."""
        base, amounts = 0.0, np.zeros(self._unnamed + 1)
        for component in self._estimator.components:
            start, by_group = component.contributions(row, self._groups, output)
            base += start
            amounts[: len(by_group)] += by_group
        totals = amounts[: len(self.factors)].copy()
        features, linear = self._estimator.features, self._estimator.linear
        if not (hedonic := features.hedonic):
            return base, totals
        effects = hedonic.effects(row[None])[0]
        in_estimate = np.zeros(len(self.factors))
        np.add.at(in_estimate, self._groups[: len(effects)], effects)
        for group, (feature, (slope, mean)) in enumerate(
            self._followers.items(), len(self.factors)
        ):
            parts = slope * in_estimate
            if factor := features.factors[feature]:
                usual = hedonic.base if mean is None else mean
                parts[self.factors.index(factor)] += row[feature] - usual - parts.sum()
            weight = linear.weights[output, linear.terms[:, 0] == feature].sum()
            totals += weight * parts + allocate(amounts[group] - weight * parts.sum(), parts)
        return base, totals + allocate(amounts[self._unnamed], in_estimate)

    def in_target_units(self, row: Floats, estimate: float) -> tuple[float, Floats]:
        """A regression's base and amounts. One multiplier makes them sum to the estimate."""
        raw_base, amounts = self.contributions(row)
        base = float(self._estimator.transform.inverse(np.array([raw_base]))[0])
        total = amounts.sum()
        return base, amounts * ((estimate - base) / total if total else 1.0)


def allocate(amount: float, parts: Floats) -> Floats:
    """Divide an amount in proportion to the parts, or by their sizes as far as they cancel out."""
    total, sizes = parts.sum(), np.abs(parts)
    if not sizes.max(initial=0) > 1e-100:
        return np.full(len(parts), amount / len(parts))
    shares: Floats = parts * amount * total / (total**2 + 0.1 * parts @ parts)
    shares += (amount - shares.sum()) * sizes / sizes.sum()
    return shares
