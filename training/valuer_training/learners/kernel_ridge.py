"""Fits smooth functions of a row's fields and of its place, by kernel ridge regression."""

import math
from itertools import product

import numpy as np
from scipy.linalg import eigh, solve
from scipy.spatial.distance import cdist

from valuer.base.arrays import Floats, Ints
from valuer.model.components.kernel_ridge import KernelRidgeComponent, matern
from valuer_training.data.dataset import safe_std
from valuer_training.learners.export import check_export, checked_rows

TUNING_ROWS = 500
# Candidate lengths, as shares of the usual distance between two rows, and the map's amplitude.
SIMILARITY_LENGTHS, MAP_LENGTHS, MAP_AMPLITUDE = (0.25, 0.6, 1.6), (0.03, 0.11), 0.37
PENALTIES = np.logspace(-2.5, 1.5, 9)


def fit_kernel_ridge(
    matrix: Floats, y: Floats, effect_std: Floats, on_map: Ints | None
) -> tuple[KernelRidgeComponent, ...]:
    """Components that together follow `y`, whose mean should be zero.

    One is over the first columns, each stretched by its `effect_std`. The other is over `on_map`,
    two columns of place that have one unit.
    """
    if not len(columns := np.flatnonzero(effect_std > 0)):  # No column describes the property.
        return ()
    spaces = [(columns, np.sqrt(effect_std[columns]) / safe_std(matrix[:, columns]))]
    spaces += [] if on_map is None else [(on_map, np.ones(2))]
    points = [matrix[:, features] * scales for features, scales in spaces]
    squares = [cdist(p, p, "sqeuclidean") for p in points]
    units = [math.sqrt(square.mean()) or 1.0 for square in squares]
    tuned = slice(None, None, math.ceil(len(y) / TUNING_ROWS))
    tuning = [square[tuned, tuned] for square in squares]
    shares = np.array(SIMILARITY_LENGTHS), np.array(MAP_LENGTHS)
    choices = product(*(unit * share for unit, share in zip(units, shares, strict=False)))
    _, penalty, lengths = min((*_best_penalty(_gram(tuning, c), y[tuned]), c) for c in choices)
    gram = _gram(squares, lengths)
    duals = solve(gram + penalty * np.eye(len(y)), y, assume_a="pos", overwrite_a=True)
    parts = zip(spaces, points, lengths, (1, MAP_AMPLITUDE), strict=False)
    components = tuple(
        KernelRidgeComponent(features, scales / length, (p / length).T.copy(), share * duals)
        for (features, scales), p, length, share in parts
    )
    rows = checked_rows(gram)
    ours = np.zeros((len(gram[rows]), 1))
    for component in components:
        component.add_to(ours, np.ascontiguousarray(matrix[rows]))
    check_export("kernel ridge terms", ours[:, 0], gram[rows] @ duals)
    return components


def _gram(squares: list[Floats], lengths: tuple[float, ...]) -> Floats:
    gram = matern(squares[0] / lengths[0] ** 2)
    if len(squares) > 1:
        gram += MAP_AMPLITUDE * matern(squares[1] / lengths[1] ** 2)
    return gram


def _best_penalty(gram: Floats, y: Floats) -> tuple[float, float]:
    """The least leave-one-out error, and the penalty that gives it."""
    values, vectors = eigh(gram.astype(np.float32), driver="evd")  # 32 bits rank them as well.
    inverses = 1 / (values[:, None] + PENALTIES)
    residuals = vectors @ ((vectors.T @ y)[:, None] * inverses) / (vectors**2 @ inverses)
    errors = (residuals**2).mean(axis=0)
    return float(errors.min()), float(PENALTIES[errors.argmin()])
