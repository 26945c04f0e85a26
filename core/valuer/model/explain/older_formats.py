"""How a model of format 1 or 2 explains a prediction, and steps through an adjustment grid."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.estimator import Estimator, ForwardPass
from valuer.model.explain.typical import Contributions
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.inputs import ModelInputs, model_inputs
from valuer.schemas.fields import Schema


class ComponentExplainer:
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

    def contributions(self, forward: ForwardPass, index: int, output: int = 0) -> Contributions:
        """The parts of one of a batch's raw predictions."""
        row, base, amounts = forward.features[index], 0.0, np.zeros(self._unnamed + 1)
        for component in self._estimator.components:
            start, by_group = component.contributions(row, self._groups, output)
            base += start
            amounts[: len(by_group)] += by_group
        totals = amounts[: len(self.factors)].copy()
        features, linear = self._estimator.features, self._estimator.linear
        if not (hedonic := features.hedonic):
            return Contributions(base, totals)
        effects = hedonic.effects(row[None])[0]
        in_estimate = np.zeros(len(self.factors))
        np.add.at(in_estimate, self._groups[: len(effects)], effects)
        for group, (feature, (slope, mean)) in enumerate(
            self._followers.items(), len(self.factors)
        ):
            parts = slope * in_estimate
            if factor := features.factors[feature]:
                usual = hedonic.bases[0] if mean is None else mean
                parts[self.factors.index(factor)] += row[feature] - usual - parts.sum()
            weight = linear.weights[output, linear.terms[:, 0] == feature].sum()
            totals += weight * parts + allocate(amounts[group] - weight * parts.sum(), parts)
        return Contributions(base, totals + allocate(amounts[self._unnamed], in_estimate))


class HeldEvidenceSteps:
    """Changes one factor at a time, with the evidence of sales held still. Location is the rest."""

    def __init__(self, estimator: Estimator, schema: Schema) -> None:
        self._estimator, self._schema, self._ratios = estimator, schema, ratio_positions(schema)
        factors = [schema.factor(field.name) for field in schema.fields]
        self._location = schema.location_factor if schema.location_factor in factors else None
        apart = {self._location, schema.date}
        others = [factor for factor in dict.fromkeys(factors) if factor not in apart]
        self.factors = [self._location or "", *others]
        # Row k says which fields are the subject's once k factors have been changed.
        taken = ([*apart, *others[:step]] for step in range(len(others) + 1))
        self._taken = np.array([[factor in these for factor in factors] for these in taken])

    def between(self, sales: ModelInputs, subject: ModelInputs) -> tuple[Floats, Floats]:
        """As `Differences.between`."""
        estimator, count, fields = self._estimator, len(sales.days), len(self._schema.fields)
        at_subject = sales._replace(raw_features=subject.raw_features.repeat(count, axis=0))
        starts, ours = estimator.run(sales).raw_predictions, subject.raw_features[0, :fields]
        mixed = np.where(self._taken, ours, sales.raw_features[:, None, :fields])
        held = np.repeat(estimator.run(at_subject).features, len(self._taken), axis=0)
        steps = model_inputs(with_ratios(mixed.reshape(-1, fields), self._ratios), self._schema)
        changed = estimator.features.with_fields(held, steps)
        path = estimator.raw_predictions(changed).reshape(count, -1)
        by_factor, rest = np.diff(path, axis=1), path[:, 0] - starts[:, 0]
        rest[np.abs(rest) < 1e-12 * np.abs(path[:, 0])] = 0
        if not self._location and by_factor.size:  # What is left then comes of those same factors.
            by_factor += [allocate(*pair) for pair in zip(rest, by_factor, strict=True)]
        return starts, np.column_stack([rest * bool(self._location), by_factor])[..., None]


def allocate(amount: float, parts: Floats) -> Floats:
    """Divide an amount in proportion to the parts, or by their sizes as far as they cancel out."""
    total, sizes = parts.sum(), np.abs(parts)
    if not sizes.max(initial=0) > 1e-100:
        return np.full(len(parts), amount / len(parts))
    shares: Floats = parts * amount * total / (total**2 + 0.1 * parts @ parts)
    shares += (amount - shares.sum()) * sizes / sizes.sum()
    return shares
