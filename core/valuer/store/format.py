"""Every key that a version stores. A missing or unknown one is refused, never passed over.

A change to these keys needs a new format number, and a step in `migrations`.
"""

from typing import Any

import numpy as np

from valuer.model.artifact import Artifact
from valuer.model.components.kernel_ridge import KernelRidgeComponent
from valuer.model.components.linear import Linear
from valuer.model.components.trees import TreeEnsemble
from valuer.model.consistency import Consistency
from valuer.model.drift import DriftBaseline
from valuer.model.estimator import Estimator
from valuer.model.features.encoding import Encoding
from valuer.model.features.hedonic import Hedonic
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.intervals import DifficultyFeatures, Intervals
from valuer.model.market.comparables import ComparableFeatures
from valuer.model.market.format1_ranking import Format1Ranking
from valuer.model.market.kriging import Kriging
from valuer.model.market.past_sales import PastSales
from valuer.model.market.price_index import IndexSeries
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.sales import Sales, Selection
from valuer.model.market.search import SaleSearch
from valuer.model.market.spatial_index import Coordinates, SpatialIndex
from valuer.model.transform import TargetTransform
from valuer.schemas.manifest import Manifest
from valuer.store.records import Nullable, Record, Tagged, Value, check_keys

FLOAT, INT, TEXT = Value(float), Value(int), Value(str)
FLOATS, INTS, TEXTS = Value(np.float64), Value(np.int64), Value(tuple)

COORDINATES = Record(Coordinates, north=INT, east=INT, km_per_unit=FLOAT)
ENCODING = Record(
    Encoding, operation=INTS, source=INTS, partner=INTS, parameter=FLOATS, fill=FLOATS, low=FLOATS,
    high=FLOATS, tables=FLOATS,
)  # fmt: skip
SPATIAL_INDEX = Record(
    SpatialIndex, coordinates=COORDINATES, points=FLOATS, rows=INTS, boxes=FLOATS, edges=INTS,
    max_neighbour_km=FLOATS,
)  # fmt: skip
HEDONIC = Record(Hedonic, base=FLOAT, starts=INTS, knots=FLOATS, heights=FLOATS, trend_column=INT)
COMPARABLES = Record(
    ComparableFeatures, records=FLOATS, similarity_features=INTS, similarity_scales=FLOATS,
    distance_offset=FLOAT, prior_weight=FLOAT, fill=FLOATS, neighbour_counts=INTS,
    similarity_floor=FLOAT, prior_slope=FLOAT,
)  # fmt: skip
SEARCH = Record(
    SaleSearch, coordinates=Nullable(COORDINATES), encoding=ENCODING, first_code=INT,
    last_query_day=FLOAT, weights=FLOATS, points=FLOATS, rows=INTS, properties=INTS,
    slack=FLOAT,
)  # fmt: skip
KRIGING = Record(
    Kriging,
    amplitudes=FLOATS,
    weights=FLOATS,
    noise=FLOAT,
    slope_variance=FLOAT,
    neighbours=INT,
    records=FLOATS,
)
PAST_SALES = Record(
    PastSales, starts=INTS, days=FLOATS, amounts=FLOATS, segments=INTS, sources=INTS, keys=INTS,
    sums=FLOATS, decay_days=FLOATS, prior_rows=FLOAT, last_day=FLOAT, own_sale_days=FLOAT,
    own_decay_days=FLOAT,
)  # fmt: skip
FEATURES = Record(
    FeaturePipeline, names=TEXTS, factors=TEXTS, encoding=ENCODING,
    spatial_index=Nullable(SPATIAL_INDEX), hedonic=Nullable(HEDONIC),
    comparables=Nullable(COMPARABLES), search=Nullable(SEARCH), area_search=Nullable(SEARCH),
    kriging=Nullable(KRIGING), past_sales=Nullable(PAST_SALES),
)  # fmt: skip
COMPONENTS = Tagged(
    linear=Record(Linear, terms=INTS, centres=FLOATS, weights=FLOATS, base=FLOATS),
    trees=Record(
        TreeEnsemble, depth=INT, features=Value(np.uint32), thresholds=FLOATS, leaves=FLOATS,
        cover=FLOATS,
    ),
    kernel_ridge=Record(
        KernelRidgeComponent, features=INTS, scales=FLOATS, centres=FLOATS, weights=FLOATS
    ),
)  # fmt: skip
TRANSFORM = Record(TargetTransform, name=TEXT, floor=FLOAT, cap=FLOAT)
DIFFICULTY = Record(
    DifficultyFeatures, target_mean=FLOAT, target_std=FLOAT, column_means=FLOATS,
    column_stds=FLOATS, sources=INTS, estimate_knots=FLOATS, max_distance=FLOAT,
)  # fmt: skip
INTERVALS = Record(
    Intervals, difficulty=DIFFICULTY, weights=FLOATS, max_neighbour_km=FLOAT,
    conformity_scores=FLOATS, imputation_error=FLOATS, calibrated_until=FLOAT, yearly_drift=FLOAT,
)  # fmt: skip
SELECTION = Record(
    Selection, search=Nullable(SEARCH), weights=FLOATS, weak_distance=FLOAT, properties=INTS
)
FORMAT1_RANKING = Record(
    Format1Ranking, importance=FLOATS, spreads=FLOATS, candidates=INT, max_gap=FLOAT,
    other_level_gap=FLOAT,
)  # fmt: skip
SALES = Record(
    Sales, raw_features=FLOATS, values=FLOATS, ids=TEXTS, shown=Value(dict),
    selection=Nullable(SELECTION), format1_ranking=Nullable(FORMAT1_RANKING),
)  # fmt: skip
PROPERTIES = Record(
    PropertyIndex, hashes=INTS, numbers=INTS, checked=INTS, expected=FLOATS, tolerance=FLOAT
)
ARTIFACT_RECORD = Record(
    Artifact,
    estimator=Record(Estimator, features=FEATURES, components=COMPONENTS, transform=TRANSFORM),
    drift_baseline=Record(DriftBaseline, cuts=FLOATS, is_category=INTS, counts=INTS),
    intervals=Nullable(INTERVALS),
    sales=Nullable(SALES),
    properties=Nullable(PROPERTIES),
    price_index=Nullable(
        Record(IndexSeries, period=TEXT, starts=FLOATS, values=FLOATS, sales=INTS)
    ),
    consistency=Nullable(
        Record(Consistency, orderings=INTS, place_fields=INTS, starts=INTS, areas=FLOATS)
    ),
)

MANIFEST_KEYS = """format trained_at method spec schema evaluation train test baselines fit notes
    data_sha256 libraries artifact_sha256 rows subsets"""
EVALUATION_KEYS = "method train_rows test_rows folds refitted excluded_rows"
SCHEMA_KEYS = """fields target ratios latitude longitude date id xy_unit date_parts encoding
    columns"""
TARGET_KEYS = "decimal day_first name label unit sign cap labels positive above words"
DECLARATION_KEYS = """decimal day_first kind label unit description hint minimum greater_than
    maximum optional example"""
FIELD_KEYS = (
    f"{DECLARATION_KEYS} name low high levels typical factor importance blanks words percent"
)
RATIO_KEYS = "name numerator denominator fitted low high"
SPEC_KEYS = """target description method seed private features ignore categorical show latitude
    longitude x y xy_unit date id fields ratios min_target max_target keep_all_sales cap above
    labels positive scale learners increasing decreasing penalty C l1_ratio degree interactions
    solver comparables"""


def load_manifest(stored: Any) -> Manifest:
    """A manifest from its JSON in the current format, or FormatError."""
    check_keys(stored, MANIFEST_KEYS.split(), "manifest")
    schema, spec = stored["schema"], stored["spec"]
    check_keys(schema, SCHEMA_KEYS.split(), "manifest.schema")
    check_keys(spec, SPEC_KEYS.split(), "manifest.spec")
    parts = [
        ("evaluation", [stored["evaluation"]], EVALUATION_KEYS),
        ("schema.target", [schema["target"]], TARGET_KEYS),
        ("schema.fields", schema["fields"], FIELD_KEYS),
        ("schema.ratios", schema["ratios"], RATIO_KEYS),
        ("spec.fields", spec["fields"].values(), DECLARATION_KEYS),
    ]
    for path, items, keys in parts:
        for item in items:
            check_keys(item, keys.split(), f"manifest.{path}")
    return Manifest.model_validate(stored)
