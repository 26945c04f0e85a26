"""Measures how far predictions move when fields are blank, or are unknown levels."""

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.blanks import BlankErrors
from valuer.model.estimator import Estimator
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.schemas.fields import UNKNOWN_LEVEL
from valuer_training.data.dataset import Dataset, sample_rows
from valuer_training.intake.schema import MIN_UNLOCATED_SHARE

CELLS, MIN_ROWS = 2_000, 30  # The sample of each kind: so many cells, but at least so many rows.
MIN_KIND_SHARE = 0.05  # A rarer kind takes the errors of the whole market.
# A field that fewer rows than this share have is mostly blank because it does not apply, as a
# garage's age, so its blank counts for less.
USUALLY_GIVEN = 0.3
PAIRED_FIELDS, PARTNERS = 3, 2  # The strongest numbers, each with those that estimate it most.
MARGIN = 1.1  # The sample is small, and is of rows that the model was fitted on.
KIND_MARGIN = 1.2  # A blank kind is guessed rightly or far off, so its errors are not normal.


def fit_blank_errors(estimator: Estimator, data: Dataset) -> BlankErrors:
    """The root mean square of the moves in each common kind of property, and in all."""
    kinds, pairs = data.schema.kinds_of(data.raw_features), _pairs(estimator, data)
    present, counts = np.unique(kinds, return_counts=True)
    common = counts >= min(MIN_KIND_SHARE * len(data), counts.max())
    samples = (data.take(np.flatnonzero(kinds == kind)) for kind in present[common])
    parts = []
    for measured in zip(*(_variances(estimator, rows, pairs) for rows in samples), strict=True):
        overall = np.average(measured, axis=0, weights=counts[common])
        parts.append(by_slot := np.repeat(overall[None], 1 + len(data.schema.kinds), axis=0))
        by_slot[1 + present[common]], by_slot[0] = measured, overall
    by_field, by_pair, street = (MARGIN**2 * part for part in parts)
    place = sorted(data.schema.coordinates or ())
    if place and np.isnan(data.raw_features[:, place[0]]).mean() >= MIN_UNLOCATED_SHARE:
        # Validation then has many rows without a place, and their difficulty allows for it.
        by_pair[:, pairs.tolist().index(place)] = -by_field[:, place, 0].sum(axis=1)
    return BlankErrors(np.sqrt(by_field), pairs, by_pair, np.sqrt(street))


def _pairs(estimator: Estimator, data: Dataset) -> Ints:
    """The two coordinates, and the fields that most help to estimate the strongest numbers."""
    schema, encoding = data.schema, estimator.features.encoding
    pairs = {tuple(sorted(schema.coordinates))} if schema.coordinates else set()
    if encoding.imputation is not None:
        spreads = encoding.columns(data.sample(1_000, 0).inputs.raw_features).std(axis=0)
        of_field = encoding.source < len(schema.fields)
        helps = np.abs(encoding.imputation[:, :-1]) * spreads * np.outer(of_field, of_field)
        helped = np.flatnonzero(helps.any(axis=1)).tolist()
        helped.sort(key=lambda column: -schema.fields[encoding.source[column]].importance)
        for column in helped[:PAIRED_FIELDS]:
            partners = (p for p in np.argsort(-helps[column])[:PARTNERS] if helps[column, p])
            pairs |= {tuple(sorted(encoding.source[[column, partner]])) for partner in partners}
    return np.array(sorted(pairs), np.int64).reshape(-1, 2)


def _variances(estimator: Estimator, data: Dataset, pairs: Ints) -> tuple[Floats, Floats, float]:
    """Per field, the variance from a blank and from an unknown level; per pair, the further one;
    and that from having no street."""
    schema, fields = data.schema, data.schema.fields
    inputs = data.inputs.take(sample_rows(len(data), max(CELLS // len(fields), MIN_ROWS), 0))
    whole, ratios = estimator.run(inputs).raw_predictions, ratio_positions(schema)

    def variance(positions: list[int], value: float) -> float:
        values = inputs.raw_features[:, : len(fields)].copy()
        given = max(
            (~np.isnan(values[:, positions])).any(axis=1).sum(), USUALLY_GIVEN * len(values)
        )
        values[:, positions] = value
        moved = estimator.run(inputs._replace(raw_features=with_ratios(values, ratios)))
        return float(((moved.raw_predictions - whole) ** 2).sum() / given)

    by_field = np.zeros((len(fields), 2))
    for position, field in enumerate(fields):
        # A blank date is the latest, and a whole address stands in for its blank parts.
        is_part = field.optional and field.describes == "address"
        if position != schema.date_position and not is_part:
            by_field[position, 0] = variance([position], np.nan)
        if field.levels:
            by_field[position, 1] = variance([position], UNKNOWN_LEVEL)
    if schema.strata:
        by_field[schema.strata_position, 0] *= KIND_MARGIN**2
    together = np.array([variance(pair, np.nan) for pair in pairs.tolist()])
    street = 0.0
    if schema.located_by_street:
        street = float(
            np.mean((estimator.run(inputs._replace(streets=None)).raw_predictions - whole) ** 2)
        )
    return by_field, together - by_field[pairs, 0].sum(axis=1), street
