"""Fits every feature block in turn, and assembles the matrix that the learners see."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.blocks.columns import Columns
from valuer.model.blocks.hedonic import TREND, Hedonic
from valuer.model.blocks.quick_resale import QUICK_RESALE
from valuer.model.features.block import Context, FeatureBlock, assemble
from valuer.model.features.encoding import IS_BLANK
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.inputs import ModelInputs
from valuer.model.transform import TargetTransform
from valuer_training.data.dataset import Dataset
from valuer_training.features.context import BlockFitter, TrainingContext
from valuer_training.features.curves import Curves
from valuer_training.features.spatial_index import map_cells
from valuer_training.features.tuning import TUNED, Tuning

# The files of `valuer_training.features.blocks`, in order. A block may read those before it.
FITTED_BLOCKS = ("kriging", "rings", "quick_resale", "own_sales")


@dataclass(frozen=True)
class FeatureSet:
    """The features, and the rows to learn from. No row's own target is in its estimate or among its
    comparables, though it is one of those in its category's mean.

    The arrays' first rows are those of `data`. The others are the block holdout: some of those rows
    again, with only distant comparables, which teach a learner that comparables fail in a gap.
    """

    features: FeaturePipeline
    curves: Curves
    data: Dataset
    matrix: Floats
    y: Floats
    row_weights: Floats
    directions: Ints  # Per feature, 1 or -1 if the prediction must be monotone in it.
    learnable: Ints  # The features that learners may use.

    @property
    def data_matrix(self) -> Floats:
        """The matrix without the block holdout."""
        return self.matrix[: len(self.data)]


def fit_features(
    data: Dataset,
    transform: TargetTransform,
    unit: float,
    tuning: Tuning = TUNED,
) -> FeatureSet:
    """Fit the blocks to the transformed target, in which a change of one in log price is `unit`.

    A field with a direction reaches the prediction only through features that are monotone in it.
    """
    directions = {
        p: field.direction for p, field in enumerate(data.schema.fields) if field.direction
    }
    context = TrainingContext(data, transform, unit, directions, tuning)
    fitted = [_fitter(name)(context) for name in FITTED_BLOCKS if name not in tuning.left_out]
    curves, batch, rows = context.curves, context.batch, context.rows
    blocks: tuple[FeatureBlock, ...] = curves.block, curves.hedonic, *filter(None, fitted)
    features = FeaturePipeline(blocks, context.market)
    matrix, weights = assemble(blocks, batch), curves.row_weights[rows]
    held = np.flatnonzero(data.draws("block holdout")[rows] < tuning.block_holdout_share)
    if len(held) and context.market.spatial_index and "block_holdout" not in tuning.left_out:
        estimates = {Hedonic.tag: batch.features[Hedonic.tag][held]}
        matrix = np.r_[matrix, without_own_cell(features, batch.inputs.take(held), estimates)]
        rows = np.r_[rows, rows[held]]
        weights = np.r_[weights, tuning.block_holdout_weight * weights[held]]
    constraints = feature_constraints(features, directions)
    learned = data.take(context.rows)
    return FeatureSet(features, curves, learned, matrix, curves.y[rows], weights, *constraints)


def without_own_cell(
    features: FeaturePipeline, inputs: ModelInputs, given: Mapping[str, Floats] | None = None
) -> Floats:
    """The features of some rows, if none could find a sale in its own cell of the map."""
    market = features.market
    cells = map_cells(market, market.points), map_cells(market, market.embed(inputs))
    return assemble(
        features.blocks, Context(inputs._replace(own_sales=False), market, given, cells)
    )


def _fitter(name: str) -> BlockFitter:
    fit: BlockFitter = import_module(f"valuer_training.features.blocks.{name}").fit
    return fit


def feature_constraints(
    features: FeaturePipeline, directions: Mapping[int, int]
) -> tuple[Ints, Ints]:
    """Each feature's required direction, and the features that learners may use."""
    signs, encoding = np.zeros(len(features.names), np.int64), features.encoding
    barred = [features.position(TREND), features.position(QUICK_RESALE)]
    if directions:
        by_column = [directions.get(source, 0) for source in encoding.source.tolist()]
        signs[features.spans[Columns.tag]] = np.where(encoding.operation == IS_BLANK, 0, by_column)
        signs[list(features.followers)] = 1
    return signs, np.setdiff1d(np.arange(len(signs)), barred)
