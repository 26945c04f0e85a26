"""What a user ordered: the spec that their options add up to, and the model's name."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from valuer.errors import InputError, quote
from valuer.manifest import Manifest
from valuer.tables.table import loose_key
from valuer_training.spec import Spec, make_spec, read_spec_file

_ROLES = ("latitude", "longitude", "date", "id")


def gather_spec(like: Manifest | None, file: Path | None, options: Mapping[str, Any]) -> Spec:
    """Options override the file, and the file overrides the stored model's spec."""
    changes = (read_spec_file(file) if file else {}) | dict(options)
    return make_spec((_inherited(make_spec(like.spec), changes) if like else {}) | changes)


def default_name(file: Path) -> str:
    plain = unicodedata.normalize("NFKD", file.stem).encode("ascii", "ignore").decode().lower()
    if name := re.sub(r"[^a-z0-9_-]+", "-", plain).strip("-_")[:100]:
        return name
    raise InputError(f"No model name can be made of {quote(file.stem)}. Give one with --name.")


def _inherited(spec: Spec, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A stored spec, less the fields that the changes leave out."""
    asked = make_spec(
        {"target": spec.target, **{k: changes[k] for k in ("ignore", "show") if k in changes}}
    )
    dropped = {loose_key(name) for name in (*asked.ignore, *asked.show)}
    if features := changes.get("features"):
        dropped |= {*map(loose_key, spec.features)} - {loose_key(str(name)) for name in features}

    def kept(*names: str | None) -> bool:
        return not any(name and loose_key(name) in dropped for name in names)

    inherited = spec.model_dump(exclude_defaults=True)
    ratios = {name: parts for name, parts in spec.ratios.items() if kept(*parts)}
    dropped |= {loose_key(name) for name in spec.ratios.keys() - ratios.keys()}
    place = spec.latitude, spec.longitude
    for role, names in zip(_ROLES, (place, place, [spec.date], [spec.id]), strict=True):
        if not kept(*names):
            del inherited[role]
    fields = {name: declared for name, declared in spec.fields.items() if kept(name)}
    return inherited | {
        "features": [*filter(kept, spec.features)],
        "fields": fields,
        "ratios": ratios,
    }
