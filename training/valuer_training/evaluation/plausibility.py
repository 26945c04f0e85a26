"""Judges whether a model's tested error is smaller than an honest one can be."""

import numpy as np

from valuer.schemas.manifest import Metrics
from valuer_training.evaluation.holdout import HoldoutResult
from valuer_training.evaluation.influence import contributions
from valuer_training.intake.screening import is_sale_price

MIN_ERROR = 0.02  # A median error. Equal flats, sold in one month, differ by more.
MIN_NAIVE_ERROR = 0.1  # Of a target that is not known for a price. If less, it may just be steady.
MAX_ACCURACY, MIN_CLASSED_ROWS = 0.99, 100  # For classes that are cut from a price.
EXPLAINED_ROWS = 40
NAMED_SHARE, MAX_NAMED = 0.25, 3  # Of the greatest factor's effect.


def suspect_factors(holdout: HoldoutResult, test: Metrics) -> list[str]:
    """What a model leans on most, if its `test` scores are too good to be true; else nothing."""
    if not _is_too_good(holdout, test):
        return []
    fit = holdout.final
    by_factor = contributions(fit, fit.data.sample(EXPLAINED_ROWS, 0))
    sizes = {name: float(np.abs(amounts).mean()) for name, amounts in by_factor.items()}
    return [name for name in sizes if sizes[name] >= NAMED_SHARE * max(sizes.values())][:MAX_NAMED]


def _is_too_good(holdout: HoldoutResult, test: Metrics) -> bool:
    data, naive = holdout.final.data, holdout.baselines["naive"]
    target = data.schema.target
    if not target.has_amounts:
        return False
    is_price = is_sale_price(target.name, data.sales.prices)
    if target.is_class:
        is_tested = len(holdout.tested) >= MIN_CLASSED_ROWS and naive["accuracy"] < 0.9
        return bool(is_price and is_tested and test["accuracy"] >= MAX_ACCURACY)
    if not target.is_price:
        return False
    varies = len(data.schema.fields) > 1 and naive["median_ape"] >= MIN_NAIVE_ERROR
    return bool((is_price or varies) and test["median_ape"] < MIN_ERROR)
