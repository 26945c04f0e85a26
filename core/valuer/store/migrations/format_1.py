"""From format 1 to 2: renames keys, and fills in the constants that its release had in code."""

import math
from typing import Any

import numpy as np

from valuer.base.records import FormatError, check_keys

Stored = dict[str, Any]


def _renamed(stored: Any, path: str, **new_names: str) -> Stored:
    """A copy in which each old key has its new name."""
    if isinstance(stored, dict):
        check_keys({key: None for key in new_names if key in stored}, new_names, path)
        return {new_names.get(str(key), str(key)): value for key, value in stored.items()}
    raise FormatError(f"{path} is not a mapping")


def lift_manifest(old: Stored) -> Stored:
    """The manifest with the keys of format 2."""
    schema, spec, evaluation = old["schema"], old["spec"], old["evaluation"]
    # The ratio study was made only where every target was positive.
    sign = "any" if old["train"].get("median_ratio") is None else "positive"
    added: Stored = {"label": None, "factor": None, "blanks": [], "words": None, "percent": False}
    fields = [f | added | {"typical": f["example"], "importance": 0.0} for f in schema["fields"]]
    declared = {name: field | {"label": None} for name, field in spec["fields"].items()}
    fitted_all = evaluation["method"] in ("test_file", "cross_validation")
    return old | {
        "rows": evaluation["train_rows"] + (0 if fitted_all else evaluation["test_rows"]),
        "subsets": {},
        "evaluation": evaluation | {"excluded_rows": 0},
        "schema": schema
        | {"xy_unit": None, "date_parts": [], "encoding": None, "columns": []}
        | {"target": schema["target"] | {"label": None, "sign": sign, "words": None}}
        | {"fields": fields},
        "spec": spec
        | {"x": None, "y": None, "xy_unit": None, "keep_all_sales": False}
        | {"increasing": [], "decreasing": [], "fields": declared},
    }


def lift_artifact(old: Stored) -> Stored:
    """The artifact with the keys of format 2."""
    new = _renamed(
        old, "artifact", estimator="estimator", profile="drift_baseline", intervals="intervals",
        sales="sales",
    )  # fmt: skip
    return new | {
        "estimator": _estimator(new["estimator"]),
        "intervals": new["intervals"] and _intervals(new["intervals"]),
        "sales": new["sales"] and _sales(new["sales"]),
        "properties": None,
        "price_index": None,
        "consistency": None,
    }


def _estimator(old: Stored) -> Stored:
    new = _renamed(old, "artifact.estimator", scale="transform")
    new["components"] = [
        ("linear", new.pop("linear")),
        *(("trees", trees) for trees in new.pop("forests")),
        *(("kernel_ridge", surface) for surface in new.pop("surfaces")),
    ]
    path = "artifact.estimator.features"
    features = _renamed(new["features"], path, atlas="spatial_index", neighbourhood="comparables")
    if features["spatial_index"]:
        index = _renamed(features["spatial_index"], f"{path}.atlas", reach="max_neighbour_km")
        place = {"north": index.pop("latitude"), "east": index.pop("longitude"), "km_per_unit": 0.0}
        index["max_neighbour_km"] = np.full(len(index["rows"]), index["max_neighbour_km"])
        features["spatial_index"] = index | {"coordinates": place}
    if features["comparables"]:
        features["comparables"] = _renamed(
            features["comparables"], f"{path}.neighbourhood", traits="similarity_features",
            trait_scales="similarity_scales", softening_km="distance_offset",
            usual_variance="prior_weight",
        )  # fmt: skip
        constants = {"neighbour_counts": np.array([3, 8, 32]), "similarity_floor": 0.25}
        features["comparables"] |= constants | {"prior_slope": 0.6}
    return new | {
        "features": features | dict.fromkeys(("search", "area_search", "kriging", "past_sales"))
    }


def _intervals(old: Stored) -> Stored:
    new = _renamed(
        old, "artifact.intervals", gauge="difficulty", reach="max_neighbour_km",
        errors="conformity_scores", swings="imputation_error",
    )  # fmt: skip
    difficulty = _renamed(
        new["difficulty"], "artifact.intervals.gauge", target_deviation="target_std",
        column_deviations="column_stds",
    )  # fmt: skip
    difficulty |= {
        "sources": np.r_[difficulty["sources"], -1, -1],
        "estimate_knots": np.array([-0.75, 0.25, 1.5]),
        "max_distance": math.inf,
    }
    return new | {
        "difficulty": difficulty,
        "weights": np.r_[new["weights"], 0.0, 0.0],
        "calibrated_until": 0.0,
        "yearly_drift": 0.0,
    }


def _sales(old: Stored) -> Stored:
    new = _renamed(old, "artifact.sales", quantities="raw_features")
    ranking = {"importance": new.pop("importance"), "spreads": new.pop("deviations")}
    constants = {"candidates": 64, "max_gap": 3.0, "other_level_gap": 1.5}
    return new | {"selection": None, "format1_ranking": ranking | constants}
