"""Logistic regression by stochastic gradient descent.

scikit-learn's SGDClassifier fits each class against the rest, which is another model than the
default solver's. This minimises the very same loss, for any number of classes and any penalty.
"""

import numpy as np
from scipy.special import log_softmax, softmax

from valuer.base.arrays import Floats, Ints
from valuer_training.data.spec import Spec

MAX_EPOCHS = 1_000
STEPS_PER_EPOCH = 32
MOMENTUM = 0.9
TOL = 1e-6  # The relative change in loss, over the last five epochs, at which descent stops.


def fit_svrg(terms: Floats, classes: Ints, spec: Spec) -> tuple[Floats, Floats, list[float], bool]:
    """The weights, the intercepts, the log loss after each epoch, and whether it settled."""
    rows = np.column_stack([terms, np.ones(len(terms))])
    actual = np.eye(classes.max() + 1)[classes]
    free = np.ones((actual.shape[1], 1))
    free[0] = actual.shape[1] > 2  # Of two classes, the first keeps the score zero.
    penalty = np.r_[np.full(terms.shape[1], spec.strength / len(rows)), 0]
    batches = min(STEPS_PER_EPOCH, len(rows))
    curvature = np.linalg.norm(rows, 2) ** 2 + batches * (rows**2).sum(axis=1).max()
    step = len(rows) / curvature
    weights = np.zeros((actual.shape[1], rows.shape[1]))
    random, losses = np.random.default_rng(spec.seed), list[float]()
    while len(losses) < MAX_EPOCHS:
        # Each batch's gradient is corrected by how it differed from the whole at the epoch's
        # start. That removes the noise which would otherwise need a shrinking step (SVRG).
        anchor = softmax(rows @ weights.T, axis=1)
        whole, before = (anchor - actual).T @ rows / len(rows), weights
        for batch in np.array_split(random.permutation(len(rows)), batches):
            ahead = weights + MOMENTUM * (weights - before)
            change = softmax(rows[batch] @ ahead.T, axis=1) - anchor[batch]
            moved = ahead - step * free * (change.T @ rows[batch] / len(batch) + whole)
            before, weights = weights, _shrink(moved, step * penalty, spec.l1_share)
        losses.append(float(-(log_softmax(rows @ weights.T, axis=1) * actual).sum() / len(rows)))
        if settled := len(losses) > 5 and np.ptp(losses[-6:]) <= TOL * losses[-1]:
            break
    weights = weights[free[:, 0] > 0]
    return weights[:, :-1], weights[:, -1].copy(), losses, bool(settled)


def _shrink(weights: Floats, amounts: Floats, l1_share: float) -> Floats:
    """The penalty's proximal step, which gives L1 its exact zeros."""
    kept = np.maximum(np.abs(weights) - amounts * l1_share, 0)
    shrunk: Floats = np.sign(weights) * kept / (1 + amounts * (1 - l1_share))
    return shrunk
