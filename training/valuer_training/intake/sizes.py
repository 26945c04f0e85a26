"""Finds the fields of which more never lowers a price: floor area, land and bathrooms."""

from dataclasses import replace

import pandas as pd

from valuer.base.text import join_truncated, quote
from valuer.schemas.fields import Field, Schema
from valuer.tables.numbers import area_unit
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import NONE, Spec
from valuer_training.intake.schema import may_be_monotone
from valuer_training.intake.vocabulary import WORDS, other_words, says, words

# The rank correlation with the target that shows it to be a whole price and not one per unit of
# area, and shows a field that is only called `area` to be a measure and not a district.
MIN_CORRELATION, MIN_BARE_CORRELATION = 0.1, 0.35


def with_directions(schema: Schema, data: Dataset, spec: Spec, notes: list[Note]) -> Schema:
    """The schema with each field's direction: as the spec says, and else rising for a size.

    Such a field is a factor of its own, so that its amount in an explanation has the sign that its
    value leads one to expect.
    """
    by_default = spec.method == "auto" and NONE not in spec.increasing
    sizes = size_fields(replace(data, schema=schema)) if by_default else []
    if added := [name for name in sizes if name not in spec.directions]:
        listed = join_truncated(map(quote, added), 30)
        text = f"The value never falls with more of {listed}. To let it, use [[increasing=none]]."
        notes.append(Note(text, Concern.NONE))
    directions = dict.fromkeys(added, 1) | spec.directions
    fields = [
        field.model_copy(update={"direction": directions.get(field.name, 0), "factor": None})
        if field.name in directions or field.factor in directions
        else field
        for field in schema.fields
    ]
    return schema.model_copy(update={"fields": tuple(fields)})


def size_fields(data: Dataset) -> list[str]:
    """The names of the sizes, or none unless the target is a whole price that rises with one."""
    schema, sample, correlations = data.schema, data.sample(5_000, 0), dict[str, float]()
    if not schema.target.is_price or says(schema.target.name, "per_unit"):
        return []
    allowed, ranks = may_be_monotone(schema), pd.Series(sample.target).rank()
    for field, values in zip(schema.fields, sample.raw_features.T, strict=False):
        if field.name in allowed and _is_named_as_size(field):
            column = pd.Series(values).rank()
            varies = column.nunique() > 1 and ranks[column.notna()].nunique() > 1
            correlation = float(column.corr(ranks)) if varies else 0.0
            if other_words(field.name, "area") or correlation > MIN_BARE_CORRELATION:
                correlations[field.name] = correlation
    return list(correlations) if max(correlations.values(), default=0) >= MIN_CORRELATION else []


def _is_named_as_size(field: Field) -> bool:
    name = field.name
    if says(name, "not_a_size", "price", "postcode", "district", "identifier", "year"):
        return False
    has_stem = any(stem in word for word in words(name) for stem in WORDS["size_stem"])
    return has_stem or says(name, "area", "size") or bool(area_unit(field.unit or ""))
