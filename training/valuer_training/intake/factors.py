"""Weighs fields, and groups them into factors: those of place, and those that say the same."""

import numpy as np
import pandas as pd

from valuer.base.arrays import Floats
from valuer.model.market.addresses import without_unit
from valuer.schemas.fields import LOCATION, Field, Schema
from valuer_training.data.codes import explained_share
from valuer_training.data.dataset import non_missing, safe_std, sample_rows
from valuer_training.intake.vocabulary import says

OF_PLACE = 0.8  # The share of the spread on the map that a field's values must explain.
SAME_THING = 0.85  # The rank correlation from which two number fields are one factor.
MIN_COMPARED_ROWS, MAX_COMPARED_ROWS = 100, 5_000
MAX_PLACE_NUMBERS = 200  # A number field of more values than this is no code of an area.


def with_factors(schema: Schema, values: Floats, amounts: Floats) -> tuple[Field, ...]:
    """The fields, each with its importance and factor. Fields that say the same take the strongest
    one's name."""
    rows = sample_rows(len(values), MAX_COMPARED_ROWS, 0)
    values, amounts, factors = values[rows], amounts[rows], dict[int, str]()
    apart = {p for p, f in enumerate(schema.fields) if f.kind == "date" or f.name == LOCATION}
    free = sorted({*range(len(schema.fields))} - apart - {*(schema.coordinates or ())})
    for position in free:
        if _is_of_place(schema, position, values):
            factors[position] = schema.location_factor
    numbers = [p for p in free if p not in factors and schema.fields[p].kind == "number"]
    if len(rows) >= MIN_COMPARED_ROWS and numbers:
        ranks = (
            pd.DataFrame(np.c_[values[:, numbers], amounts]).rank(pct=True).fillna(0.5).to_numpy()
        )
        standard = (ranks - ranks.mean(axis=0)) / safe_std(ranks)
        alike = np.abs(standard.T @ standard) / len(rows)
        leaders: list[int] = []
        for slot in np.argsort(-alike[-1, :-1], kind="stable").tolist():
            if (leader := next((k for k in leaders if alike[slot, k] >= SAME_THING), None)) is None:
                leaders.append(slot)
            else:
                factors[numbers[slot]] = schema.fields[numbers[leader]].name
    importances = [_importance(f, values[:, p], amounts) for p, f in enumerate(schema.fields)]
    return tuple(
        field.model_copy(update={"factor": factors.get(p), "importance": importances[p]})
        for p, field in enumerate(schema.fields)
    )


def _importance(field: Field, values: Floats, amounts: Floats) -> float:
    deciles = np.asarray(pd.Series(values).rank(pct=True) * 10 // 1)
    ranks = np.asarray(pd.Series(amounts).rank())
    return round(explained_share(values if field.levels else deciles, ranks), 6)


def _is_of_place(schema: Schema, position: int, values: Floats) -> bool:
    field, column = schema.fields[position], values[:, position]
    if field.describes == "address":
        with_unit = sum(bool(without_unit(level)) for level in field.levels)
        return not says(field.name, "unit") and with_unit <= len(field.levels) / 20
    is_named = says(field.name, "postcode", "district", "street") and not says(
        field.name, "measure"
    )
    is_fine = len(np.unique(column)) > MAX_PLACE_NUMBERS and not is_named
    if field.kind == "number" and (is_fine or (non_missing(column) % 1).any()):
        return False
    if is_named or not schema.coordinates:
        return is_named
    place = values[:, schema.coordinates]
    located = ~np.isnan(place).any(axis=1)
    shares = (explained_share(column[located], axis) for axis in place[located].T)
    return bool(located.any()) and min(shares) >= OF_PLACE
