"""Carries sales, a roll and a model over to a schema whose categories have other levels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.artifact import Artifact
from valuer.model.features.encoding import LOOKUP, Encoding
from valuer.model.market.roll import Roll
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import UNKNOWN_LEVEL, Schema, level_finder


def with_fields(schema: Schema, changes: Mapping[int, dict[str, Any]]) -> Schema:
    """The schema with some of its fields, given by position, changed."""
    fields = [field.model_copy(update=changes.get(p, {})) for p, field in enumerate(schema.fields)]
    return Schema(
        **{name: getattr(schema, name) for name in Schema.model_fields} | {"fields": fields}
    )


def codes_of(texts: Iterable[str], levels: tuple[str, ...]) -> Floats:
    """Each text's number among `levels`, or UNKNOWN_LEVEL."""
    return np.array(list(map(level_finder(levels), texts)), np.float64)


def recoded(sales: SalesTable, old: Schema, new: Schema) -> SalesTable:
    """Sales that were read by one schema, as another with the same fields would read them."""
    raw_features = sales.raw_features.copy()
    for field, other, values in zip(old.fields, new.fields, raw_features.T, strict=False):
        if field.levels != other.levels:
            known = values >= 0
            values[known] = codes_of(field.levels, other.levels)[values[known].astype(np.int64)]
    return replace(sales, raw_features=raw_features)


def with_used_levels(old: Schema, wide: Schema, sales: SalesTable) -> Schema:
    """`old` with those further levels of `wide` that a usable sale has."""
    changes = {}
    for position, (field, wider) in enumerate(zip(old.fields, wide.fields, strict=True)):
        if field.levels:
            codes = sales.raw_features[sales.usable, position]
            further = np.unique(codes[codes >= len(field.levels)]).astype(np.int64).tolist()
            changes[position] = {"levels": (*field.levels, *(wider.levels[c] for c in further))}
    return with_fields(old, changes)


def with_levels(artifact: Artifact, old: Schema, new: Schema) -> Artifact:
    """The model for a schema with further levels, to which it gives no effect of their own."""
    features = artifact.estimator.features.with_encodings(lambda each: _padded(each, old, new))
    estimator, register = replace(artifact.estimator, features=features), artifact.register
    register = register and replace(register, roll=_with_seen_levels(register.roll, new))
    return replace(artifact, estimator=estimator, register=register)


def _padded(encoding: Encoding, old: Schema, new: Schema) -> Encoding:
    partner, tables = encoding.partner.copy(), list[float]()
    for column in np.flatnonzero(encoding.operation == LOOKUP).tolist():
        before, after = (len(s.fields[encoding.source[column]].levels) for s in (old, new))
        table = encoding.tables[partner[column] :][: 1 + before].tolist()
        partner[column] = len(tables)
        tables += table + table[:1] * (after - before)
    return replace(encoding, partner=partner, tables=np.array(tables, np.float64))


def _with_seen_levels(roll: Roll, schema: Schema) -> Roll:
    """The roll, in which a level that no sale had takes its number if the schema now has it."""
    values = roll.values.copy()
    for field, column in zip(schema.fields, values.T, strict=True):
        if field.levels and (unseen := column < UNKNOWN_LEVEL).any():
            slots = (UNKNOWN_LEVEL - 1 - column[unseen]).astype(np.int64)
            codes = codes_of(roll.unseen_levels, field.levels)[slots]
            column[unseen] = np.where(codes == UNKNOWN_LEVEL, column[unseen], codes)
    return replace(roll, values=values)
