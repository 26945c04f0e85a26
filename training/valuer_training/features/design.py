"""The standardised terms of a linear or a logistic fit."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.errors import InputError
from valuer.model.blocks.hedonic import TREND
from valuer.model.components.linear import NO_FEATURE, Linear, expand
from valuer.model.features.block import Context, assemble
from valuer.model.features.encoding import IS_BLANK, LOOKUP
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.transform import TargetTransform
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.data.spec import Spec
from valuer_training.features.encoding import columns_block, plain_columns
from valuer_training.features.feature_set import fit_features
from valuer_training.features.search import plain_market
from valuer_training.features.tuning import TUNED, Tuning

MAX_TERMS = 3_000
MAX_CELLS = 300_000_000


@dataclass(frozen=True)
class Design:
    """`standard` is each term less its centre, over its spread. Indicators are only centred, so
    that a penalty bears hardest on the rarest levels."""

    features: FeaturePipeline
    matrix: Floats
    terms: Ints
    centres: Floats
    spreads: Floats
    standard: Floats

    @property
    def names(self) -> list[str]:
        """The name of each term."""
        return [term_name(self.features, term) for term in self.terms]

    def linear(self, weights: Floats, base: Floats) -> Linear:
        """Export a fit on the standardised terms."""
        return Linear(self.terms, self.centres, np.ascontiguousarray(weights / self.spreads), base)


def term_name(features: FeaturePipeline, term: Ints) -> str:
    """Such as `area`, `area^2` or `area*rooms`."""
    names = [features.names[feature] for feature in term if feature != NO_FEATURE]
    is_power = len(names) > 1 and len(set(names)) == 1
    return f"{names[0]}^{len(names)}" if is_power else "*".join(names)


def make_design(data: Dataset, spec: Spec) -> Design:
    """The terms that a spec asks for, or InputError if they are too many."""
    features, matrix = _market(data, spec) if spec.comparables else _plain(data)
    operations = features.encoding.operation
    is_indicator = (operations == IS_BLANK) | ((operations == LOOKUP) & (not spec.comparables))
    products = _products(features, is_indicator.tolist(), spec)
    if len(products) > MAX_TERMS or len(products) * len(data) > MAX_CELLS:
        raise InputError(
            f"The fit would have {len(products):,} terms on {len(data):,} rows; the limits are "
            f"{MAX_TERMS:,} terms and {MAX_CELLS:,} values. Use fewer [[features]], a lower "
            "[[degree]], or no [[interactions]]."
        )
    width = max(map(len, products))
    terms = np.array([[*term, *[NO_FEATURE] * (width - len(term))] for term in products], np.int64)
    values = expand(matrix, terms)
    centres = values.mean(axis=0)
    indicators = [all(f < len(is_indicator) and is_indicator[f] for f in term) for term in products]
    spreads = np.where(indicators, 1.0, safe_std(values))
    constant = np.ptp(values, axis=0) == 0
    centres[constant] = values[0, constant]
    values -= centres
    values /= spreads
    return Design(features, matrix, terms, centres, spreads, values)


def _plain(data: Dataset) -> tuple[FeaturePipeline, Floats]:
    features = FeaturePipeline((columns_block(plain_columns(data)),), plain_market(data))
    return features, assemble(features.blocks, Context(data.inputs, features.market))


def _market(data: Dataset, spec: Spec) -> tuple[FeaturePipeline, Floats]:
    target, amounts = data.schema.target, data.target
    if not data.schema.coordinates or (target.is_class and not target.positive):
        raise InputError("Comparables need coordinates, and a target of numbers or of two classes.")
    in_logs = target.above is not None and target.above > 0 and amounts.min() > 0
    scale, unit = (TargetTransform("log"), 1.0) if in_logs else (TargetTransform(), amounts.std())
    tuning = Tuning(
        frozenset(["block_holdout", "quick_resale"]),
        max_learned_rows=max(len(data), TUNED.max_learned_rows),
    ).for_model(private=spec.private)
    fitted = fit_features(data, scale, float(unit) or 1.0, tuning=tuning)
    return fitted.features, fitted.matrix


def _products(
    features: FeaturePipeline, is_indicator: list[bool], spec: Spec
) -> list[tuple[int, ...]]:
    columns = range(len(is_indicator))
    products: list[tuple[int, ...]] = [
        (column,) * power
        for column in columns
        for power in range(1, 2 if is_indicator[column] else spec.degree + 1)
    ]
    if spec.interactions:
        source = features.encoding.source.tolist()
        products += [(a, b) for a, b in combinations(columns, 2) if source[a] != source[b]]
    learned = range(len(is_indicator), len(features.names))
    return products + [(f,) for f in learned if features.names[f] != TREND or features.factors[f]]
