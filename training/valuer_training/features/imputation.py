"""Fits how a blank is estimated: a number from the row's other fields, and a kind or a district
from the nearest sales."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import lsq_linear

from valuer.base.arrays import Floats
from valuer.model.features.completion import Completion
from valuer.model.features.encoding import LOG, LOOKUP, PLAIN, Encoding
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.encoding import MIN_BLANKS

MAX_ROWS = 5_000
MAX_PREDICTORS = 12  # Those that correlate most with the column.
PENALTY_ROWS = 10.0


def with_imputation(encoding: Encoding, data: Dataset, directions: Mapping[int, int]) -> Encoding:
    """The encoding with a ridge regression for each column of numbers, but not of place or date.

    A monotone field, whose sign is in `directions`, stays so through the blanks that it helps to
    fill: it predicts only other monotone fields, and only in the direction that they share.
    """
    schema, raw_features = data.schema, data.sample(MAX_ROWS, 0).inputs.raw_features
    columns, blank = encoding.columns(raw_features), np.isnan(raw_features)[:, encoding.source]
    is_number = np.isin(encoding.operation, (PLAIN, LOG))
    apart = [schema.positions[n] for n in (schema.date, schema.latitude, schema.longitude) if n]
    is_number &= ~np.isin(encoding.source, apart)
    signs = np.array([directions.get(source, 0) for source in encoding.source.tolist()])
    spreads = safe_std(columns)
    standard = (columns - columns.mean(axis=0)) / spreads
    correlations, slopes = np.abs(standard.T @ standard), np.zeros((len(signs), len(signs) + 1))
    slopes[:, -1] = encoding.fill
    for column in np.flatnonzero(is_number & ((~blank).sum(axis=0) > PENALTY_ROWS)):
        usable = (is_number | (encoding.operation == LOOKUP)) & (
            (signs == 0) | (signs[column] != 0)
        )
        usable[column] = False
        ranked = np.argsort(-correlations[column], kind="stable")
        if len(used := ranked[usable[ranked]][:MAX_PREDICTORS]):
            rows = ~blank[:, column]
            known = standard[np.ix_(rows, used)], columns[rows, column]
            slopes[column, used] = _ridge(*known, signs[used] * signs[column]) / spreads[used]
            rests = columns[rows, column] - columns[rows] @ slopes[column, :-1]
            slopes[column, -1] = rests.mean()
    return replace(encoding, imputation=slopes)


def fit_completion(data: Dataset) -> Completion | None:
    """For the strata and, with coordinates, the fields of place; unless they are often blank, for
    then the blank was fitted as a level."""
    schema, place = data.schema, data.schema.coordinates or ()
    positions = [
        position
        for position, field in enumerate(schema.fields)
        if position == schema.strata_position
        or (place and field.factor == schema.location_factor and field.describes != "address")
        if np.isnan(data.raw_features[:, position]).sum() < MIN_BLANKS
    ]
    needs_place = np.not_equal(positions, schema.strata_position).astype(np.int64)
    return Completion(np.array(positions, np.int64), needs_place) if positions else None


def _ridge(matrix: Floats, y: Floats, signs: Floats) -> Floats:
    """Slopes that have these signs, where those are not zero."""
    centred, scale = matrix - matrix.mean(axis=0), float(y.std()) or 1.0
    root = np.linalg.cholesky(centred.T @ centred + PENALTY_ROWS * np.eye(len(signs)))
    target = np.linalg.solve(root, centred.T @ (y - y.mean()) / scale)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    return np.asarray(lsq_linear(root.T, target, bounds, method="bvls").x.clip(*bounds) * scale)
