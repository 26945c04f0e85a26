"""Fits smooth surfaces, over likeness and over the map, by kernel ridge regression."""

import math
from itertools import product

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import euclidean_distances

from valuer.arrays import Floats, Ints
from valuer.model.surface import Surface, matern
from valuer_training.dataset import deviations
from valuer_training.fitting.export import check_export, checked_rows
from valuer_training.fitting.market import Market

TUNING_ROWS = 500
# Candidate lengths, as shares of the usual distance between two rows, and the map's amplitude.
LIKENESS_LENGTHS, MAP_LENGTHS, MAP_AMPLITUDE = (0.25, 0.6, 1.6), (0.03, 0.11), 0.37
PENALTIES = np.logspace(-2.5, 1.5, 9)


def smooth(market: Market, scores: Floats) -> tuple[Surface, ...]:
    """Surfaces that together follow `scores`, whose mean should be zero."""
    spaces = [_likeness(market), *([_map(market)] if market.features.atlas else [])]
    points = [market.matrix[:, features] * scales for features, scales in spaces]
    squares = [euclidean_distances(p - p.mean(axis=0), squared=True) for p in points]
    units = [math.sqrt(square.mean()) or 1.0 for square in squares]
    tuned = slice(None, None, math.ceil(len(scores) / TUNING_ROWS))
    tuning = [square[tuned, tuned] for square in squares]
    shares = np.array(LIKENESS_LENGTHS), np.array(MAP_LENGTHS)
    choices = product(*(unit * share for unit, share in zip(units, shares, strict=False)))
    _, penalty, lengths = min((*_best_penalty(_gram(tuning, c), scores[tuned]), c) for c in choices)
    gram = _gram(squares, lengths)
    fit = KernelRidge(alpha=penalty, kernel="precomputed").fit(gram, scores)
    surfaces = tuple(
        Surface(
            features,
            scales / length,
            np.ascontiguousarray(p.T / length),
            amplitude * fit.dual_coef_,
        )
        for (features, scales), p, length, amplitude in zip(
            spaces, points, lengths, (1, MAP_AMPLITUDE), strict=False
        )
    )
    rows = checked_rows(gram)
    ours = np.zeros((len(gram[rows]), 1))
    for surface in surfaces:
        surface.add_to(ours, np.ascontiguousarray(market.matrix[rows]))
    check_export("surfaces", ours[:, 0], fit.predict(gram[rows]))
    return surfaces


def _likeness(market: Market) -> tuple[Ints, Floats]:
    """Every column, stretched by how much it moves the hedonic estimate."""
    columns = np.flatnonzero(market.strengths > 0)
    columns = columns if len(columns) else np.zeros(1, np.int64)
    return columns, np.sqrt(market.strengths[columns]) / deviations(market.matrix[:, columns])


def _map(market: Market) -> tuple[Ints, Floats]:
    """The two diagonals, which are the last columns and have one unit."""
    return market.features.estimate_position - np.array([2, 1]), np.ones(2)


def _gram(squares: list[Floats], lengths: tuple[float, ...]) -> Floats:
    gram = matern(squares[0] / lengths[0] ** 2)
    if len(squares) > 1:
        gram += MAP_AMPLITUDE * matern(squares[1] / lengths[1] ** 2)
    return gram


def _best_penalty(gram: Floats, scores: Floats) -> tuple[float, float]:
    """The least leave-one-out error, and the penalty that gives it."""
    values, vectors = np.linalg.eigh(gram)
    inverses = 1 / (values[:, None] + PENALTIES)
    residuals = vectors @ ((vectors.T @ scores)[:, None] * inverses) / (vectors**2 @ inverses)
    errors = (residuals**2).mean(axis=0)
    return float(errors.min()), float(PENALTIES[errors.argmin()])
