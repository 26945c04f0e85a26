"""What `/models` and `valuer models show` say of a stored version."""

from typing import Any

from valuer.base.text import join_truncated
from valuer.schemas.display import format_value
from valuer.schemas.fields import Field
from valuer.schemas.manifest import Manifest

LEVELS_SHOWN = 30

_SHOWN = {"name", "kind", "label", "unit", "description", "example", "typical", "importance"}
_SHOWN |= {"minimum", "greater_than", "maximum", "factor"}


def describe_scores(version: int, manifest: Manifest) -> dict[str, Any]:
    """A version's scores, with how they were measured."""
    measured = manifest.model_dump(
        include={"evaluation", "train", "test", "baselines", "subsets", "kinds"}
    )
    return {"version": version, "kind": manifest.schema_.kind, **measured}


def describe(name: str, version: int, manifest: Manifest) -> dict[str, Any]:
    """A version's target, fields, scores, notes and fit."""
    schema = manifest.schema_
    return {
        "name": name,
        **describe_scores(version, manifest),
        "method": manifest.method,
        "description": manifest.spec.get("description"),
        "trained_at": manifest.trained_at,
        "rows": manifest.rows,
        "private": manifest.spec["private"],
        "properties": manifest.properties,
        "address": schema.address,
        "strata": schema.strata,
        "target": schema.target.model_dump(
            exclude={"decimal", "day_first", "words", "unit_column"}
        ),
        "roles": schema.model_dump(include={"id", "date", "latitude", "longitude", "xy_unit"}),
        "fields": [_describe_field(field) for field in schema.fields],
        "notes": manifest.shown_notes,
        **manifest.fit,
    }


def describe_field(field: Field) -> str:
    """A field in a few sentences."""
    parts = [field.description or field.label, field.unit and f"In {field.unit}"]
    if field.kind == "category":
        parts.append(f"One of {join_truncated(field.levels, LEVELS_SHOWN)}")
    elif field.low is not None and field.high is not None:
        low, high = (format_value(field, field.decode(end)) for end in (field.low, field.high))
        parts.append(f"Training saw {low} to {high}")
    return " ".join(f"{part.rstrip('.')}." for part in parts if part)


def _describe_field(field: Field) -> dict[str, Any]:
    described = {"name": field.name, **field.model_dump(include=_SHOWN)}
    described["required"] = not field.optional
    if field.kind == "category":
        described["levels"] = field.levels
    elif field.low is not None and field.high is not None:
        described["range"] = [field.decode(field.low), field.decode(field.high)]
    return described
