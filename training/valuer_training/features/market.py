"""Fits the features that use the target: hedonic estimate, trend, comparables and past sales."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from valuer.base.arrays import Floats, Ints
from valuer.model.features.encoding import IS_BLANK
from valuer.model.features.hedonic import ESTIMATE, TREND
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.inputs import ModelInputs
from valuer.model.market.comparables import (
    ADJUSTED,
    COMPARABLE_FEATURES,
    FIRST_SIMILARITY_FEATURE,
    NEIGHBOUR_COUNTS,
    ComparableFeatures,
)
from valuer.model.market.kriging import (
    KRIGED_ESTIMATE,
    KRIGED_PREMIUM,
    KRIGING_FEATURES,
    KRIGING_VARIANCE,
    Kriging,
)
from valuer.model.market.past_sales import (
    OWN_SALE_FEATURES,
    SEGMENT_FEATURES,
    WHOLE_MARKET,
    PastSales,
)
from valuer.model.market.search import FIRST_COLUMN, Neighbours, SaleSearch
from valuer.schemas.fields import Schema
from valuer_training.data.codes import numeric_codes
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.encoding import Column, features_of, market_columns
from valuer_training.features.hedonic import (
    MAX_HEDONIC_ROWS,
    HedonicFit,
    Whitening,
    fit_hedonic,
    ridge,
    winsorize,
)
from valuer_training.features.kriging import fit_kriging, start_kriging
from valuer_training.features.past_sales import fit_past_sales, segment_sources, training_features
from valuer_training.features.search import (
    as_known_then,
    similarity_columns,
    start_search,
    with_weights,
)
from valuer_training.features.spatial_index import build_spatial_index, spatial_blocks

RECENCY_DAYS, MIN_ROW_WEIGHT = 1100.0, 0.05  # A sale's weight falls by e in so many days.
MAX_LEARNED_ROWS = 250_000  # All sales are evidence, but the learners see no more than these.

MIN_STACKED_ROWS = 1_000  # Below this, a regression on all the features overfits.

STACK_SCALE, SEGMENT_SCALE = 3.0, 0.3
# This share of the rows is fitted again, at this weight, as if their district had no sales.
BLOCK_HOLDOUT_FRACTION, BLOCK_HOLDOUT_WEIGHT = 0.3, 0.4
DISTANCE_OFFSET = 0.4  # As a share of the usual distance between neighbours.
SLOPE_PRIOR = 0.1  # As a share of the variance of all hedonic estimates.
SIMILARITY_FLOOR, PRIOR_SLOPE = 0.25, 0.6
# The rows and the iterations of the kriging's first fit, which weighs the search, and of its
# second.
KRIGING_ROWS, KRIGING_ITERATIONS = (700, 2_500), (7, 9)
AREA_SIMILARITY = 0.02  # The share of their weights that columns keep in the search of the area.


@dataclass(frozen=True)
class Curves:
    """The columns with their hedonic estimate and trend, and the rows that they were fitted on."""

    columns: list[Column]
    features: FeaturePipeline
    fit: HedonicFit
    y: Floats  # The target on the fitted scale, winsorized and net of the trend.
    row_weights: Floats
    effect_std: Floats  # The spread of each column's hedonic effect.
    codes: list[int]  # The number fields that hold codes.

    @cached_property
    def records(self) -> Floats:
        """Each row's value and hedonic estimate."""
        return np.column_stack([self.y, self.fit.estimates[:, ESTIMATE]])


@dataclass(frozen=True)
class FeatureSet:
    """The features, and the rows to learn from. No row's own target is in its estimate or among its
    comparables, though it is one of those in its category's mean."""

    features: FeaturePipeline
    data: Dataset
    matrix: Floats
    y: Floats
    row_weights: Floats
    effect_std: Floats
    yearly_drift: float
    directions: Ints  # Per feature, 1 or -1 if the prediction must be monotone in it.
    learnable: Ints  # The features that learners may use.
    block_holdout_rows: Ints  # Rows that appear again below, with only distant comparables.
    block_holdout_matrix: Floats

    @cached_property
    def with_block_holdout(self) -> tuple[Floats, Floats, Floats]:
        """The matrix, the target and the row weights, with the block holdout's rows at the end.

        Comparables fail where there are none, and those rows teach a learner so.
        """
        held = self.block_holdout_rows
        weights = np.r_[self.row_weights, BLOCK_HOLDOUT_WEIGHT * self.row_weights[held]]
        return (
            np.vstack([self.matrix, self.block_holdout_matrix]),
            np.r_[self.y, self.y[held]],
            weights,
        )

    @cached_property
    def local_weights(self) -> Floats:
        """Weights on the features that give the kriged estimate, corrected by a ridge
        regression."""
        features, weights = self.features, np.zeros(self.matrix.shape[1])
        weights[features.blocks["kriging"][KRIGED_ESTIMATE]] = 1
        assert features.hedonic
        # A line in the date would be carried on for ever.
        used = np.setdiff1d(self.learnable, [features.hedonic.trend_column])
        used = used[self.directions[used] == 0]
        if len(self.y) < MIN_STACKED_ROWS:
            used = np.intersect1d(
                used, [*features.blocks["segments"], *features.blocks["own_sales"]]
            )
        if len(used):
            matrix, y, row_weights = self.with_block_holdout
            residuals, spreads = y - matrix @ weights, safe_std(matrix)
            # A segment's premium is in the target's units, and a tiny one must not be blown up.
            spreads[features.blocks["segments"]] = SEGMENT_SCALE * (residuals.std() or 1)
            spreads = STACK_SCALE * spreads[used]
            weights[used] += (
                ridge(matrix[:, used] / spreads, residuals, row_weights).weights / spreads
            )
        return weights


def fit_curves(
    data: Dataset,
    y: Floats,
    unit: float,
    directions: Mapping[int, int],
    *,
    recency: bool = True,
    whitening: Whitening | None = None,
) -> Curves:
    """`unit` is the size in `y` of a change of one in log price."""
    columns, days = market_columns(data, y), data.inputs.days
    features = features_of(columns)
    weights = np.maximum(np.exp((days - days.max()) / RECENCY_DAYS * recency), MIN_ROW_WEIGHT)
    weights /= weights.mean()
    fit = fit_hedonic(data, features.encoding, y, weights, unit, directions, whitening)
    effect_std = fit.hedonic.effects(
        features.encoding.columns(data.sample(20_000, 0).inputs.raw_features)
    ).std(axis=0)
    effect_std[effect_std < 1e-9 * y.std()] = 0
    names = {"hedonic estimate": "", "market trend": data.schema.date or ""}
    features = _extended(replace(features, hedonic=fit.hedonic), names.items())
    net = winsorize(y - fit.estimates[:, TREND], fit.estimates[:, ESTIMATE])
    codes = [position for position in numeric_codes(data, net) if position not in directions]
    return Curves(columns, features, fit, net, weights, effect_std, codes)


def fit_search(
    data: Dataset, curves: Curves, unused: Collection[int] = ()
) -> tuple[SaleSearch, Ints]:
    """A first search for comparables, and the columns by which it judges similarity."""
    apart = [*unused, *curves.codes]
    similar = similarity_columns(data.schema, curves.features.encoding, curves.effect_std, apart)
    chosen = [curves.columns[column] for column in similar]
    # With no coordinates, codes that are near in number tend to be near in place.
    codes = () if data.schema.coordinates else curves.codes
    ordered = [c for c in curves.columns if c.source in codes and c.operation != IS_BLANK]
    effects = np.r_[curves.effect_std[similar], [curves.effect_std.sum() / 2] * len(ordered)]
    return start_search(data, [*chosen, *ordered], effects, curves.y, curves.codes), similar


def fit_features(
    data: Dataset,
    y: Floats,
    unit: float,
    seed: int,
    monotone: Mapping[str, int] | None = None,
    most: int = MAX_LEARNED_ROWS,
) -> FeatureSet:
    """`monotone` fields reach the prediction only through features that are monotone in them."""
    directions = {data.schema.positions[name]: sign for name, sign in (monotone or {}).items()}
    curves, inputs = fit_curves(data, y, unit, directions), as_known_then(data, seed)
    search, similar = fit_search(data, curves, directions)
    refit = partial(fit_curves, data, y, unit, directions)
    # A random order in which recent rows tend to come first.
    by_recency = np.argsort(np.random.default_rng(seed).random(len(y)) / curves.row_weights**3)
    curves, search, kriging, kriged = _kriged(
        curves, refit, search, inputs, by_recency[: most // 8], with_slope=not directions
    )
    estimates, columns = curves.fit.estimates, curves.features.encoding.columns(inputs.raw_features)
    area_search, premiums = _area_search(search), curves.y - estimates[:, ESTIMATE]
    rows = np.sort(by_recency[:most])
    around = area_search.nearest(inputs.take(rows), NEIGHBOUR_COUNTS[-1])
    comparables = _comparables(area_search, around, rows, columns, curves, similar)
    sources = segment_sources(data, curves.y, curves.codes, directions)
    past = fit_past_sales(data, sources, premiums, premiums - kriged[:, KRIGED_PREMIUM])
    features = _extended(
        replace(
            curves.features,
            spatial_index=build_spatial_index(data),
            comparables=comparables,
            search=search,
            area_search=area_search,
            kriging=kriging,
            past_sales=past,
        ),
        _later_names(data.schema, [curves.features.names[column] for column in similar], past),
    )
    matrix = np.hstack(
        [
            columns[rows],
            estimates[rows],
            comparables.features(columns[rows], estimates[rows], around.points, around.distances),
            kriged[rows],
            *(
                block[rows]
                for block in training_features(
                    data, past, inputs, premiums, kriged[:, KRIGED_PREMIUM].copy()
                )
            ),
        ]
    )
    share = BLOCK_HOLDOUT_FRACTION * bool(features.spatial_index)
    held = np.flatnonzero(np.random.default_rng(seed).random(len(rows)) < share)
    far = without_own_block(features, data, inputs.take(rows[held]), estimates[rows[held]])
    return FeatureSet(
        features,
        data.take(rows),
        matrix,
        curves.y[rows],
        curves.row_weights[rows],
        curves.effect_std,
        curves.fit.yearly_drift,
        *_constraints(features, directions),
        held,
        far,
    )


def without_own_block(
    features: FeaturePipeline,
    training: Dataset,
    inputs: ModelInputs,
    estimates: Floats | None = None,
) -> Floats:
    """The features of some rows, if none could find a comparable in its own cell of the map."""
    search, area, index, hedonic = (
        features.search,
        features.area_search,
        features.spatial_index,
        features.hedonic,
    )
    if not (search and area and index and hedonic and len(inputs.days)):
        return np.zeros((0, len(features.names)))
    columns, blocks = (
        features.encoding.columns(inputs.raw_features),
        spatial_blocks(index, training.raw_features),
    )
    estimates = hedonic.estimate(columns) if estimates is None else estimates
    search, area = (replace(own, properties=blocks[own.rows]) for own in (search, area))
    excluded = np.repeat(spatial_blocks(index, inputs.raw_features)[:, None], 2, axis=1)
    by_block, unknown = (
        replace(features, search=search, area_search=area),
        inputs._replace(own_sales=False),
    )
    return np.hstack(
        [columns, estimates, *by_block.from_sales(unknown, columns, estimates, excluded)]
    )


def _kriged(
    curves: Curves,
    refit: Callable[..., Curves],
    search: SaleSearch,
    inputs: ModelInputs,
    recent: Ints,
    *,
    with_slope: bool,
) -> tuple[Curves, SaleSearch, Kriging, Floats]:
    """Fit the kriging on the first `recent` rows, and let it improve the search and then the
    curves.

    Compared with its neighbours, a house shows what its size is worth apart from its place.
    Returns those three, and each row's kriging features.
    """
    few, more = (np.sort(recent[:count]) for count in KRIGING_ROWS)
    prior = start_kriging(search, curves.records, with_slope=with_slope)
    found = search.nearest(inputs.take(few), prior.neighbours)
    kriging, weights = fit_kriging(
        prior, prior, search, found, curves.records[few], KRIGING_ITERATIONS[0]
    )
    search = with_weights(search, weights)
    found = search.nearest(inputs, prior.neighbours)
    if MIN_STACKED_ROWS / 4 <= len(curves.y) <= MAX_HEDONIC_ROWS:
        kriging = replace(kriging, records=curves.records[search.rows])
        kriged, shares = kriging.solve(search, found, curves.fit.estimates)
        starts = np.arange(len(shares) + 1) * shares.shape[1]
        mix = csr_array(
            (shares.ravel(), search.rows[found.points].ravel(), starts), shape=(len(shares),) * 2
        )
        curves = refit(whitening=Whitening(mix, np.exp(-kriged[:, KRIGING_VARIANCE])))
    kriging = replace(kriging, records=curves.records[search.rows])
    some = Neighbours(found.queries[more], found.points[more], found.distances[more])
    kriging, _ = fit_kriging(
        kriging, prior, search, some, curves.records[more], KRIGING_ITERATIONS[1]
    )
    return curves, search, kriging, kriging.solve(search, found, curves.fit.estimates)[0]


def _area_search(search: SaleSearch) -> SaleSearch:
    weights = search.weights.copy()
    weights[FIRST_COLUMN : search.first_code] *= AREA_SIMILARITY
    has_areas = search.coordinates or search.first_code < len(weights)
    return with_weights(search, weights) if has_areas else search


def _comparables(
    search: SaleSearch,
    found: Neighbours,
    rows: Ints,
    columns: Floats,
    curves: Curves,
    similar: Ints,
) -> ComparableFeatures:
    """Similarity is judged on the strongest columns, and scaled to be 1 between usual
    neighbours."""
    own, estimates = curves.records, curves.fit.estimates
    scales = np.sqrt(curves.effect_std[similar]) / safe_std(columns[:, similar])
    scaled, usual = columns[:, similar] * scales, found.points[:, NEIGHBOUR_COUNTS[1]]
    gaps = ((scaled[rows] - scaled[search.rows[usual]]) ** 2).sum(axis=1)
    scales /= np.sqrt(np.median(gaps) or gaps.mean() or 1)
    near = found.distances[:, : NEIGHBOUR_COUNTS[1]]
    apart = near[np.isfinite(near) & (near > 0)]
    comparables = ComparableFeatures(
        records=np.c_[own, columns[:, similar] * scales][search.rows],
        similarity_features=similar,
        similarity_scales=scales,
        distance_offset=DISTANCE_OFFSET * float(np.median(apart) if len(apart) else 1),
        prior_weight=SLOPE_PRIOR * float(max(own[:, 1].var(), 0.01 * own[:, 0].var()) or 1),
        fill=np.zeros(FIRST_SIMILARITY_FEATURE + len(similar)),
        neighbour_counts=np.array(NEIGHBOUR_COUNTS),
        similarity_floor=SIMILARITY_FLOOR,
        prior_slope=PRIOR_SLOPE,
    )
    if not len(some := np.flatnonzero(found.points[:, 0] >= 0)[:: len(rows) // 5_000 + 1]):
        return comparables
    neighbours = found.points[some], found.distances[some]
    usual_features = comparables.features(columns[rows[some]], estimates[rows[some]], *neighbours)
    return replace(comparables, fill=usual_features.mean(axis=0))


def _later_names(schema: Schema, similar: Sequence[str], past: PastSales) -> list[tuple[str, str]]:
    """The name and the factor of each feature after the hedonic block."""
    factors = {schema.factor(field.name) for field in schema.fields}
    location = schema.location_factor if schema.location_factor in factors else ""
    local = [*COMPARABLE_FEATURES, *(f"neighbours' {name}" for name in similar), *KRIGING_FEATURES]
    named = [(name, location) for name in local]
    for source in past.sources.tolist():
        by = str(schema.date) if source == WHOLE_MARKET else schema.fields[source].name
        named += [(name.format(by), schema.factor(by)) for name in SEGMENT_FEATURES]
    return named + [(name, str(schema.id)) for name in OWN_SALE_FEATURES if past.uses_own_sales]


def _extended(features: FeaturePipeline, named: Iterable[tuple[str, str]]) -> FeaturePipeline:
    names, factors = zip(*named, strict=True)
    return replace(features, names=features.names + names, factors=features.factors + factors)


def _constraints(features: FeaturePipeline, directions: Mapping[int, int]) -> tuple[Ints, Ints]:
    """Each feature's required direction, and the features that learners may use."""
    signs, encoding = np.zeros(len(features.names), np.int64), features.encoding
    barred = [features.blocks["hedonic"][TREND]]
    if directions:
        by_column = [directions.get(source, 0) for source in encoding.source.tolist()]
        signs[features.blocks["columns"]] = np.where(encoding.operation == IS_BLANK, 0, by_column)
        signs[list(features.estimate_slopes)] = 1
        barred.append(features.blocks["comparables"][ADJUSTED])  # Its slope may have either sign.
    return signs, np.setdiff1d(np.arange(len(signs)), barred)
