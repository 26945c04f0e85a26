"""A weighted sum of terms, each a product of features."""

from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats, Ints, kernel

NO_FEATURE = -1


@dataclass(frozen=True)
class Linear:
    """Score k is `base[k] + weights[k] · (terms - centres)`. Centring keeps the digits that a
    polynomial in years or a million square feet would cancel away."""

    terms: Ints  # Per term, the features to multiply, padded with NO_FEATURE.
    centres: Floats
    weights: Floats
    base: Floats

    def scores(self, features: Floats) -> Floats:
        return _weigh(features, self.terms, self.centres, self.weights, self.base)

    @property
    def intercepts(self) -> Floats:
        return self.base - self.weights @ self.centres


def expand(features: Floats, terms: Ints) -> Floats:
    """The value of every term in every row."""
    padded = np.column_stack([features, np.ones(len(features))])
    values = padded[:, terms[:, 0]]
    for further in terms.T[1:]:
        values *= padded[:, further]
    return values


@kernel
def _weigh(features: Floats, terms: Ints, centres: Floats, weights: Floats, base: Floats) -> Floats:
    scores = np.empty((len(features), len(base)))
    for row in range(len(features)):
        for output in range(len(base)):
            score = base[output]
            for term in range(len(terms)):
                value = 1.0
                for slot in range(terms.shape[1]):
                    if terms[term, slot] != NO_FEATURE:
                        value *= features[row, terms[term, slot]]
                score += weights[output, term] * (value - centres[term])
            scores[row, output] = score
    return scores
