"""Boosts trees with LightGBM, and exports them to the arrays that serve."""

import re
from dataclasses import dataclass, replace

import lightgbm
import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.components.trees import TreeEnsemble
from valuer_training.learners.export import check_export, checked_rows

MAX_BINS, BINNED_ROWS = 63, 2_500  # The bins are chosen on a sample of so many rows.
FEATURE_SHARE, MIN_FEATURES = 0.3, 8  # Of the features, each tree sees this share or so many.


@dataclass(frozen=True)
class BoostingParams:
    trees: int
    rate: float
    depth: int
    leaves: int
    leaf_rows: int
    random_splits: bool = False  # Extremely randomised trees, which are smoother on few rows.

    def halved(self) -> "BoostingParams":
        """Half the trees at twice the rate, which err hardly more."""
        return replace(self, trees=self.trees // 2, rate=2 * self.rate)


def boost(
    matrix: Floats,
    used: Ints,
    y: Floats,
    params: BoostingParams,
    seed: int,
    row_weights: Floats | None = None,
    directions: Ints | None = None,
    huber_limit: float = 0.0,
) -> tuple[float, TreeEnsemble]:
    """The starting value, and trees that split on the `used` features only.

    `directions` holds 1 or -1 for each feature in which the trees must be monotone. With a
    `huber_limit`, an error beyond it counts by its size and not by its square.
    """
    # LightGBM keeps targets in 32 bits and has absolute tolerances, so it gets a standardised one.
    centre, spread = float(np.average(y, weights=row_weights)), float(y.std()) or 1.0
    settings: dict[str, object] = {
        "learning_rate": params.rate,
        "max_depth": params.depth,
        "num_leaves": params.leaves,
        "min_data_in_leaf": params.leaf_rows,
        "feature_fraction": max(
            FEATURE_SHARE, min(MIN_FEATURES / len(used), 0.7 if len(used) > 2 else 1)
        ),
        "extra_trees": params.random_splits,
        "max_bin": MAX_BINS,
        "bin_construct_sample_cnt": BINNED_ROWS,
        "lambda_l2": 3.0,
        "boost_from_average": False,
        "feature_pre_filter": False,
        "use_missing": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "seed": seed % 2**31,
        "verbosity": -1,
    }
    if huber_limit:
        settings |= {"objective": "huber", "alpha": huber_limit / spread}
    if directions is not None and directions.any():
        settings["monotone_constraints"] = directions[used].tolist()
    rows = lightgbm.Dataset(matrix[:, used], (y - centre) / spread, weight=row_weights)
    booster = lightgbm.train(settings, rows, params.trees, keep_training_booster=True)
    trees = _export(booster.model_to_string(), used, params.depth)
    sample = np.ascontiguousarray(matrix[checked_rows(matrix)])
    ours = np.zeros((len(sample), 1))
    trees.add_to(ours, sample)
    check_export("trees", ours[:, 0], np.asarray(booster.predict(sample[:, used], num_threads=1)))
    return centre, trees.scaled(spread)


def first_trees(ensemble: TreeEnsemble, count: int) -> TreeEnsemble:
    """The ensemble as it was when it had so many trees."""
    count, depth = min(count, ensemble.trees), ensemble.depth
    levels = [(ensemble.trees << level) + np.arange(count << level) for level in range(depth + 1)]
    nodes = np.concatenate([np.arange(count), *levels])
    splits, leaves = nodes[: count << depth], ensemble.leaves[: count << depth]
    return TreeEnsemble(
        depth, ensemble.features[splits], ensemble.thresholds[splits], leaves, ensemble.cover[nodes]
    )


def _export(model: str, used: Ints, depth: int) -> TreeEnsemble:
    """Read LightGBM's text format, in which a child of -k - 1 is the tree's leaf k."""

    def listed(key: str) -> Floats:
        return np.array(" ".join(re.findall(f"\n{key}=(.*)", model)).split(), np.float64)

    leaf_counts = listed("num_leaves").astype(np.int64)
    split_counts, splits = leaf_counts - 1, int((leaf_counts - 1).sum())
    first_split = np.cumsum(split_counts) - split_counts
    first_leaf = splits + np.cumsum(leaf_counts) - leaf_counts
    # All splits are numbered first, then all leaves. A leaf stands in for its own two children, all
    # the way down, and sends every row left.
    links = np.c_[listed("left_child"), listed("right_child")].astype(np.int64)
    tree = np.repeat(np.arange(len(leaf_counts)), split_counts)[:, None]
    leaves = splits + np.arange(leaf_counts.sum())
    children = np.r_[
        np.where(links < 0, first_leaf[tree] + ~links, first_split[tree] + links),
        np.c_[leaves, leaves],
    ]
    roots = np.where(split_counts > 0, first_split, first_leaf)
    layout, reached = [roots, roots], [np.zeros(len(roots)), np.ones(len(roots))]
    for _ in range(depth):
        reached.append(np.c_[reached[-1], reached[-1] * (layout[-1] < splits)].ravel())
        layout.append(children[layout[-1]].ravel())
    inner = np.concatenate(layout[:-1])
    counts = np.maximum(np.r_[listed("internal_count"), listed("leaf_count")], 1)
    features = np.r_[listed("split_feature"), np.zeros(len(leaves))].astype(np.int64)
    return TreeEnsemble(
        depth=depth,
        features=used[features[inner]].astype(np.uint32),
        thresholds=np.r_[listed("threshold"), np.full(len(leaves), np.inf)][inner],
        leaves=listed("leaf_value")[layout[-1] - splits],
        cover=counts[np.concatenate(layout)] * np.concatenate(reached),
    )
