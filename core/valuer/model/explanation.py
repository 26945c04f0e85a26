"""Divides a score among the factors that a caller knows."""

from typing import Any

import numpy as np

from valuer.arrays import Floats
from valuer.model.estimator import Estimator
from valuer.model.linear import NO_FEATURE, expand
from valuer.model.neighbourhood import ADJUSTED, USUAL_SLOPE
from valuer.model.shapley import expected_value, shapley_values


class Explainer:
    """The players are the factors, followed by the features that mix several of them: the hedonic
    estimate and the comparables' adjusted value. What those earn is passed on to their factors."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        features, linear = estimator.features, estimator.linear
        self._mixed = [features.estimate_position] if features.hedonic else []
        if features.neighbourhood:
            self._mixed.append(features.neighbourhood_position + ADJUSTED)
        self.factors = list(dict.fromkeys(factor for factor in features.factors if factor))
        self._players = np.array([self.factors.index(f) if f else 0 for f in features.factors])
        self._players[self._mixed] = len(self.factors) + np.arange(len(self._mixed))
        self._count = len(self.factors) + len(self._mixed)
        self._forest_base = sum(expected_value(forest) for forest in estimator.forests)
        # A product's contribution is split equally among the features in it.
        self._term, slot = np.nonzero(linear.terms != NO_FEATURE)
        self._term_player = self._players[linear.terms[self._term, slot]]
        self._term_share = 1 / np.bincount(self._term)[self._term]

    def contributions(self, row: Floats, output: int = 0) -> tuple[float, Floats]:
        """The base and each factor's amount, on the fitted scale, for one row of features."""
        linear = self._estimator.linear
        base = float(linear.base[output]) + self._forest_base
        by_term = linear.weights[output] * (expand(row[None], linear.terms)[0] - linear.centres)
        amounts = np.bincount(
            self._term_player, by_term[self._term] * self._term_share, self._count
        )
        bent = np.zeros(self._count)
        for forest in self._estimator.forests:
            shares = shapley_values(forest, row, self._players)
            bent[: len(shares)] += shares
        for surface in self._estimator.surfaces:
            height, shares = surface.shares(row)
            base += height
            bent += np.bincount(self._players[surface.features], shares, self._count)
        totals = (amounts + bent)[: len(self.factors)]
        for player, (feature, parts) in enumerate(self._ingredients(row), len(self.factors)):
            slope = linear.weights[output, linear.terms[:, 0] == feature].sum()
            rest = amounts[player] + bent[player] - slope * parts.sum()
            totals += slope * parts + _pass_on(rest, parts)
        return base, totals

    def explain(self, row: Floats, answer: float) -> dict[str, Any]:
        """A regression's explanation. One multiplier takes every amount to the target's units."""
        score, amounts = self.contributions(row)
        base = float(self._estimator.scale.answers(np.array([[score]]))[0, 0])
        total = amounts.sum()
        multiplier = (answer - base) / total if total else 1.0
        return {"base": base, "unit": "target", "contributions": self._rank(amounts * multiplier)}

    def explain_label(self, row: Floats, output: int, label: str) -> dict[str, Any]:
        base, amounts = self.contributions(row, output)
        ranked = self._rank(amounts)
        return {"base": base, "unit": "log_odds", "label": label, "contributions": ranked}

    def _ingredients(self, row: Floats) -> list[tuple[int, Floats]]:
        """Each mixed feature, with every factor's part in its departure from the usual."""
        features = self._estimator.features
        if not features.hedonic:
            return []
        effects = features.hedonic.effects(row[None])[0]
        parts = np.bincount(self._players[: len(effects)], effects, len(self.factors))
        ingredients: list[tuple[int, Floats]] = [(self._mixed[0], parts.astype(np.float64))]
        if features.neighbourhood:
            adjusted = USUAL_SLOPE * ingredients[0][1]
            departure = row[self._mixed[1]] - features.neighbourhood.fill[ADJUSTED]
            adjusted[self.factors.index("location")] += departure - adjusted.sum()
            ingredients.append((self._mixed[1], adjusted))
        return ingredients

    def _rank(self, amounts: Floats) -> list[dict[str, Any]]:
        order = np.argsort(-np.abs(amounts), kind="stable")
        return [{"factor": self.factors[i], "amount": float(amounts[i])} for i in order]


def _pass_on(amount: float, parts: Floats) -> Floats:
    """Divide an amount in proportion to the parts, or by their sizes as far as they cancel out."""
    total, sizes = parts.sum(), np.abs(parts)
    if not sizes.any():
        return np.full(len(parts), amount / len(parts))
    shares: Floats = parts * amount * total / (total**2 + 0.1 * parts @ parts)
    shares += (amount - shares.sum()) * sizes / sizes.sum()
    return shares
