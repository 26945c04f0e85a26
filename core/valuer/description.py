"""What `/models` and `valuer models show` say of a stored version."""

from typing import Any

from valuer.errors import listing
from valuer.manifest import Manifest
from valuer.schema import Field
from valuer.wording import figure

LEVELS_SHOWN = 30

_SHOWN = {"name", "kind", "unit", "description", "minimum", "greater_than", "maximum", "example"}


def describe_scores(version: int, manifest: Manifest) -> dict[str, Any]:
    measured = manifest.model_dump(include={"evaluation", "train", "test", "baselines"})
    return {"version": version, "kind": manifest.schema_.kind, **measured}


def describe(name: str, version: int, manifest: Manifest) -> dict[str, Any]:
    schema = manifest.schema_
    return {
        "name": name,
        **describe_scores(version, manifest),
        "method": manifest.method,
        "description": manifest.spec.get("description"),
        "trained_at": manifest.trained_at,
        "target": schema.target.model_dump(exclude={"decimal", "day_first"}),
        "fields": [_describe_field(field) for field in schema.fields],
        "notes": manifest.notes,
        **manifest.fit,
    }


def meaning(field: Field) -> str:
    """A field in a few sentences."""
    parts = [field.description, field.unit and f"In {field.unit}"]
    if field.kind == "category":
        parts.append(f"One of {listing(field.levels, LEVELS_SHOWN)}")
    elif field.low is not None and field.high is not None:
        spell = figure if field.kind == "number" else field.spell
        parts.append(f"Training saw {spell(field.low)} to {spell(field.high)}")
    return " ".join(f"{part.rstrip('.')}." for part in parts if part)


def _describe_field(field: Field) -> dict[str, Any]:
    described = {"name": field.name, **field.model_dump(include=_SHOWN)}
    described["required"] = not field.optional
    if field.kind == "category":
        described["levels"] = field.levels
    elif field.low is not None and field.high is not None:
        described["range"] = [field.spell(field.low), field.spell(field.high)]
    return described
