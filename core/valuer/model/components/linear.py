"""A weighted sum of terms, each a product of features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel

NO_FEATURE = -1


@dataclass(frozen=True)
class Linear:
    """Output k is `base[k] + weights[k] · (terms - centres)`.

    Centring keeps the digits that would cancel in a polynomial of large numbers, such as years.
    """

    terms: Ints  # Per term, the features to multiply, padded with NO_FEATURE.
    centres: Floats
    weights: Floats
    base: Floats

    @property
    def intercepts(self) -> Floats:
        """Each output's value where every term is zero."""
        return self.base - self.weights @ self.centres

    def add_to(self, raw_predictions: Floats, features: Floats) -> None:
        """Add the weighted terms to each row's predictions."""
        _add_terms(raw_predictions, features, self.terms, self.centres, self.weights, self.base)

    def scaled(self, weight: float) -> Self:
        """A copy whose output is `weight` times as large."""
        return replace(self, weights=weight * self.weights, base=weight * self.base)

    def contributions(self, row: Floats, groups: Ints, output: int) -> tuple[float, Floats]:
        """Each term's departure from its mean, split equally among the features in the term."""
        term, slot = np.nonzero(self.terms != NO_FEATURE)
        by_term = self.weights[output] * (expand(row[None], self.terms)[0] - self.centres)
        shares = by_term[term] / np.bincount(term)[term]
        amounts = np.bincount(groups[self.terms[term, slot]], shares, groups.max() + 1)
        return float(self.base[output]), amounts.astype(np.float64)


def expand(features: Floats, terms: Ints) -> Floats:
    """The value of every term in every row."""
    padded = np.column_stack([features, np.ones(len(features))])
    values = padded[:, terms[:, 0]]
    for further in terms.T[1:]:
        values *= padded[:, further]
    return values


@kernel
def _add_terms(
    totals: Floats, features: Floats, terms: Ints, centres: Floats, weights: Floats, base: Floats
) -> None:
    for row in range(len(features)):
        for output in range(len(base)):
            total = base[output]
            for term in range(len(terms)):
                value = 1.0
                for slot in range(terms.shape[1]):
                    if terms[term, slot] != NO_FEATURE:
                        value *= features[row, terms[term, slot]]
                total += weights[output, term] * (value - centres[term])
            totals[row, output] += total
