"""Makes the schema of a table's fields, and writes every decision back into the spec."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.errors import InputError
from valuer.schemas.fields import Declaration, Field, Kind, Ratio, Schema
from valuer_training.data.dataset import Dataset, median, non_missing
from valuer_training.data.events import ColumnRole, Note, Role
from valuer_training.data.spec import NONE, Spec
from valuer_training.intake.deeds import identified_deeds
from valuer_training.intake.factors import with_factors
from valuer_training.intake.target import with_limits

EXAMPLE_NEIGHBOURS = 8  # The example's place is the mean of so many, so that it is no one's home.
MIN_UNLOCATED_SHARE = 0.05
MAX_KINDS = 60


def make_schema(
    fields: Sequence[Field], roles: Collection[ColumnRole], spec: Spec, **others: Any
) -> Schema:
    """The schema of these fields. `others` are its keys that the roles do not give."""
    named = {chosen.role: chosen.column for chosen in reversed(list(roles))}
    return Schema(
        fields=tuple(fields),
        ratios=tuple(_declared_ratios(spec, fields)),
        latitude=named.get(Role.LATITUDE) or named.get(Role.Y),
        longitude=named.get(Role.LONGITUDE) or named.get(Role.X),
        xy_unit=(spec.xy_unit or "m") if Role.X in named else None,
        date=named.get(Role.SALE_DATE),
        deed=named.get(Role.SALE_IDENTIFIER),
        **others,
    )


def with_street(schema: Schema, values: Floats) -> Schema:
    """The schema, located by street if it has addresses and enough rows lack coordinates."""
    place = list(schema.coordinates or ())
    unlocated = np.isnan(values[:, place]).any(axis=1).mean() if place else 1.0
    by_street = bool(schema.address and unlocated >= MIN_UNLOCATED_SHARE)
    return schema.model_copy(update={"located_by_street": by_street})


def with_strata(schema: Schema, name: str | None) -> Schema:
    """The schema with the strata that a spec names, if it does, or InputError."""
    if name is None or name == NONE:
        return schema
    if name not in schema.positions or not (levels := schema.fields[schema.positions[name]].levels):
        raise InputError(f"{quote(name)} cannot be the [[strata]]: it is not a fitted category.")
    if len(levels) > MAX_KINDS:
        raise InputError(
            f"{quote(name)} cannot be the [[strata]]: it has {len(levels):,} values, and the limit "
            f"is {MAX_KINDS} kinds of property."
        )
    return schema.model_copy(update={"strata": name})


def described(data: Dataset, spec: Spec, notes: list[Note]) -> Schema:
    """The schema with what the rows say of it: limits, factors and examples."""
    schema = data.schema
    values, ratios = np.split(data.raw_features, [len(schema.fields)], axis=1)
    ranges = [{"low": float(v.min()), "high": float(v.max())} for v in map(non_missing, ratios.T)]
    of_each_deed = np.unique(identified_deeds(data), return_index=True)[1]

    def changed(**changes: Any) -> Schema:
        return Schema(**{name: getattr(schema, name) for name in Schema.model_fields} | changes)

    schema = changed(
        target=with_limits(schema.target, data.target[of_each_deed], spec, notes),
        ratios=[r.model_copy(update=ends) for r, ends in zip(schema.ratios, ranges, strict=True)],
        fields=with_factors(schema, values, data.target),
    )
    return changed(fields=_with_examples(schema, values))


def resolved_spec(spec: Spec, schema: Schema) -> Spec:
    """The spec with all that was guessed written in, or InputError if it does not suit."""
    _check_monotone(schema, spec)
    target, kept = schema.target, set(Declaration.model_fields) - {"example"}
    declared = {field.name: spec.fields.get(field.name, Declaration()) for field in schema.fields}
    seen = {field.name: field.model_dump(include=kept) for field in schema.fields}
    fields = {name: declared[name].model_copy(update=seen[name]) for name in seen}
    kind: Kind = "number" if target.has_amounts else "category"
    fields[target.name] = Declaration(
        kind=kind, **target.model_dump(include={"label", "unit", "decimal"})
    )
    north, east = ("y", "x") if schema.xy_unit else ("latitude", "longitude")
    return spec.changed(
        features=(*schema.positions, *(ratio.name for ratio in schema.ratios if ratio.fitted)),
        ignore=(),
        categorical=(),
        fields=fields,
        xy_unit=schema.xy_unit,
        date=",".join(schema.date_parts) or schema.date,
        above=target.above,
        positive=target.positive,
        **{north: schema.latitude, east: schema.longitude},
    )


def may_be_monotone(schema: Schema) -> set[str]:
    """The names of the number fields that are no coordinate and no part of a fitted ratio."""
    in_ratios = {part for r in schema.ratios if r.fitted for part in (r.numerator, r.denominator)}
    numbers = {field.name for field in schema.fields if field.kind == "number"}
    return numbers - {schema.latitude, schema.longitude, *in_ratios}


def _check_monotone(schema: Schema, spec: Spec) -> None:
    allowed = may_be_monotone(schema)
    for name in (name for name in spec.directions if name not in allowed):
        raise InputError(
            f"{quote(name)} cannot be [[increasing]] or [[decreasing]]: that takes a fitted "
            "number field that is no coordinate and no part of a fitted ratio."
        )


def _declared_ratios(spec: Spec, fields: Sequence[Field]) -> list[Ratio]:
    numbers = {field.name for field in fields if field.kind == "number"}
    for name, parts in spec.ratios.items():
        if not numbers.issuperset(parts) or name in {field.name for field in fields}:
            raise InputError(
                f"The ratio {quote(name)} needs a new name and two fitted number fields."
            )
    ratios, fitted = spec.ratios.items(), spec.features or spec.ratios
    return [Ratio(name=n, numerator=a, denominator=b, fitted=n in fitted) for n, (a, b) in ratios]


def _with_examples(schema: Schema, values: Floats) -> tuple[Field, ...]:
    """The fields with their typical values, and examples that together are no real row."""
    fields = schema.fields
    typical = np.array([_typical(f, column) for f, column in zip(fields, values.T, strict=True)])
    example = typical.copy()
    if place := list(schema.coordinates or ()):
        away = np.abs(values[:, place] - example[place]).sum(axis=1)
        nearest = values[np.argsort(away, kind="stable")[:EXAMPLE_NEIGHBOURS]]
        for position, field in enumerate(fields):
            if field.factor == schema.location_factor and not np.isnan(nearest[:, position]).all():
                example[position] = _typical(field, nearest[:, position])
        example[place] = np.nanmean(nearest[:, place], axis=0).round(3)
    if schema.date_position is not None:
        example[schema.date_position] = np.nanmax(values[:, schema.date_position])
    for position, field in enumerate(fields):
        if field.kind == "number" and (values == example).all(axis=1).any():
            distinct = np.unique(non_missing(values[:, position]))
            example[position] = distinct[max(len(distinct) // 2 - 1, 0) :][:2].mean()
    return tuple(
        field.model_copy(
            update={"typical": field.decode(usual)}
            | ({"example": field.decode(value)} if field.example is None else {})
        )
        for field, usual, value in zip(fields, typical.tolist(), example.tolist(), strict=True)
    )


def _typical(field: Field, values: Floats) -> float:
    if field.kind == "category":
        return float(np.bincount(non_missing(values).astype(np.int64)).argmax())
    return float(np.clip(float(f"{median(values):.7g}"), field.low, field.high))
