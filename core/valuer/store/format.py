"""Every key that a version stores. A missing or unknown one is refused, never passed over.

Each feature block's keys stand in its own file. A change to any needs a new format number, and a
step in `migrations`.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import numpy as np

from valuer.base.packed import PACKED
from valuer.base.records import (
    BOOL,
    FLOAT,
    FLOATS,
    INT,
    INTS,
    TEXT,
    TEXTS,
    JsonTexts,
    Nullable,
    Record,
    Several,
    Tagged,
    Value,
    check_keys,
)
from valuer.model import blocks
from valuer.model.artifact import Artifact
from valuer.model.blanks import BlankErrors
from valuer.model.components.bias_curves import BiasCurves
from valuer.model.components.kernel_ridge import KernelRidgeComponent
from valuer.model.components.linear import Linear
from valuer.model.components.stretch import Stretch
from valuer.model.components.trees import TreeEnsemble
from valuer.model.consistency import Consistency
from valuer.model.drift import DriftBaseline
from valuer.model.estimator import Estimator
from valuer.model.explain.typical import TypicalProperties
from valuer.model.features.completion import Completion
from valuer.model.features.encoding import ENCODING
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.intervals import DifficultyFeatures, Intervals
from valuer.model.market.market import Market
from valuer.model.market.price_index import Grouping, IndexSeries, MarketMoves
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.register import Register
from valuer.model.market.roll import Roll
from valuer.model.market.sales_table import SalesTable
from valuer.model.market.search import SEARCH, Embedding
from valuer.model.market.selection import Format1Ranking, Selection
from valuer.model.market.spatial_index import Coordinates, SpatialIndex
from valuer.model.market.word_index import WordIndex
from valuer.model.transform import TargetTransform
from valuer.schemas.manifest import Manifest

TRANSFORM = Record(TargetTransform, name=TEXT, floor=FLOAT, cap=FLOAT)
SALES = Record(
    SalesTable, raw_features=FLOATS, prices=FLOATS, days=FLOATS, keys=INTS, properties=INTS,
    streets=FLOATS, ids=JsonTexts(), addresses=JsonTexts(), deeds=JsonTexts(),
    excluded_reasons=TEXTS, shown=Value(dict), fixed_ids=JsonTexts(), given_at=TEXTS,
    date_doubts=TEXTS,
)  # fmt: skip
EMBEDDING = Record(
    Embedding, coordinates=Nullable(Record(Coordinates, north=INT, east=INT, km_per_unit=FLOAT)),
    encoding=ENCODING, first_code=INT, lead_days=FLOAT, reads_streets=BOOL,
)  # fmt: skip
MARKET = Record(
    Market, sales=SALES, embedding=EMBEDDING, points=FLOATS, transform=TRANSFORM, records=FLOATS,
    search=Nullable(SEARCH),
    spatial_index=Nullable(Record(SpatialIndex, rows=INTS, edges=INTS, max_neighbour_km=FLOATS)),
)  # fmt: skip
_BLOCK_FILES = (import_module(f"{blocks.__name__}.{m.name}") for m in iter_modules(blocks.__path__))
BLOCKS = Tagged(**{file.RECORD.kind.tag: file.RECORD for file in _BLOCK_FILES})
COMPLETION = Record(Completion, positions=INTS, needs_place=INTS)
FEATURES = Record(FeaturePipeline, blocks=BLOCKS, market=MARKET, completion=Nullable(COMPLETION))
COMPONENTS = Tagged(
    linear=Record(Linear, terms=INTS, centres=FLOATS, weights=FLOATS, base=FLOATS),
    trees=Record(
        TreeEnsemble, depth=INT, features=Value(np.uint32), thresholds=FLOATS, leaves=FLOATS,
        cover=FLOATS,
    ),
    bias_curves=Record(
        BiasCurves, date_feature=INT, days=FLOATS, bases=FLOATS, starts=INTS, features=INTS,
        lows=FLOATS, highs=FLOATS, weights=FLOATS,
    ),
    stretch=Record(Stretch, share=FLOAT, centre=FLOAT, trend_feature=INT),
    kernel_ridge=Record(
        KernelRidgeComponent, features=INTS, scales=FLOATS, centres=FLOATS, weights=FLOATS
    ),
)  # fmt: skip
DIFFICULTY = Record(
    DifficultyFeatures, target_mean=FLOAT, target_std=FLOAT, column_means=FLOATS,
    column_stds=FLOATS, sources=INTS, estimate_knots=FLOATS, max_distance=FLOAT,
)  # fmt: skip
BLANKS = Record(BlankErrors, by_field=FLOATS, pairs=INTS, by_pair=FLOATS, street=FLOATS)
INTERVALS = Record(
    Intervals, difficulty=DIFFICULTY, weights=FLOATS, max_neighbour_km=FLOAT,
    conformity_scores=FLOATS, blanks=BLANKS, calibrated_until=FLOAT, yearly_drift=FLOAT,
    strata_position=INT, kind_scales=FLOATS, max_difficulty=FLOAT,
)  # fmt: skip
FORMAT1_RANKING = Record(
    Format1Ranking, importance=FLOATS, spreads=FLOATS, candidates=INT, max_gap=FLOAT,
    other_level_gap=FLOAT,
)  # fmt: skip
PROPERTIES = Record(
    PropertyIndex, hashes=INTS, numbers=INTS, checked=INTS, expected=FLOATS, tolerance=FLOAT,
    home_fields=INTS,
)  # fmt: skip
REGISTER = Record(
    Register,
    roll=Record(Roll, ids=PACKED, addresses=PACKED, values=FLOATS, unseen_levels=PACKED, day=FLOAT),
    is_building=Value(np.bool_), of_slots=INTS, of_sales=INTS,
    words=Record(WordIndex, words=Value(np.bytes_), starts=INTS, entries=Value(np.uint32)),
    chance=FLOATS, of_building=Value(np.bool_),
)  # fmt: skip
GROUPING = Record(Grouping, position=INT, codes=FLOATS, departures=FLOATS, sales=INTS)
MOVES = Record(
    MarketMoves, days=FLOATS, levels=FLOATS, knots=FLOATS, groupings=Several(GROUPING),
    applied=INTS,
)  # fmt: skip
INDEX = Record(
    IndexSeries, period=TEXT, starts=FLOATS, values=FLOATS, sales=INTS, moves=Nullable(MOVES)
)
ARTIFACT_RECORD = Record(
    Artifact,
    estimator=Record(Estimator, features=FEATURES, components=COMPONENTS, transform=TRANSFORM),
    drift_baseline=Record(DriftBaseline, cuts=FLOATS, is_category=INTS, counts=INTS),
    intervals=Nullable(INTERVALS),
    selection=Nullable(Record(Selection, weights=FLOATS, weak_distance=FLOAT, size_position=INT)),
    format1_ranking=Nullable(FORMAT1_RANKING),
    properties=Nullable(PROPERTIES),
    register=Nullable(REGISTER),
    price_index=Nullable(INDEX),
    consistency=Nullable(
        Record(
            Consistency,
            orderings=INTS,
            districts=INTS,
            place_fields=INTS,
            starts=INTS,
            areas=FLOATS,
        )
    ),
    typical=Nullable(Record(TypicalProperties, raw_features=FLOATS, raw_predictions=FLOATS)),
)

MANIFEST_KEYS = """format trained_at method spec schema evaluation train test baselines fit notes
    data_sha256 libraries artifact_sha256 rows subsets kinds properties update"""
UPDATE_KEYS = "mode based_on digest fitted_at faults"
EVALUATION_KEYS = "method train_rows test_rows folds refitted excluded_rows"
SCHEMA_KEYS = """fields target ratios latitude longitude date id address deed xy_unit date_parts
    encoding columns located_by_street strata point"""
TARGET_KEYS = "decimal day_first name label unit sign cap labels positive above words unit_column"
DECLARATION_KEYS = """decimal day_first kind label unit description hint minimum greater_than
    maximum optional example"""
FIELD_KEYS = f"""{DECLARATION_KEYS} name low high levels typical factor importance blanks words
    percent yearly_change describes direction digits"""
RATIO_KEYS = "name numerator denominator fitted low high"
SPEC_KEYS = """target description method seed private features ignore categorical show latitude
    longitude x y xy_unit date id address fields ratios min_target max_target keep_all_sales cap
    above labels positive scale learners increasing decreasing penalty C l1_ratio degree
    interactions solver comparables strata vertical_equity keep"""


def load_manifest(stored: Any) -> Manifest:
    """A manifest from its JSON in the current format, or FormatError."""
    check_keys(stored, MANIFEST_KEYS.split(), "manifest")
    schema, spec = stored["schema"], stored["spec"]
    check_keys(schema, SCHEMA_KEYS.split(), "manifest.schema")
    check_keys(spec, SPEC_KEYS.split(), "manifest.spec")
    parts = [
        ("evaluation", [stored["evaluation"]], EVALUATION_KEYS),
        ("update", filter(None, [stored["update"]]), UPDATE_KEYS),
        ("schema.target", [schema["target"]], TARGET_KEYS),
        ("schema.fields", schema["fields"], FIELD_KEYS),
        ("schema.ratios", schema["ratios"], RATIO_KEYS),
        ("spec.fields", spec["fields"].values(), DECLARATION_KEYS),
    ]
    for path, items, keys in parts:
        for item in items:
            check_keys(item, keys.split(), f"manifest.{path}")
    return Manifest.model_validate(stored)
