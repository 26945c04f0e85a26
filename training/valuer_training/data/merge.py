"""Merges a stored model's spec, a spec file and options into one spec; and names a model."""

import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from valuer.base.text import quote
from valuer.errors import InputError
from valuer.schemas.manifest import Manifest
from valuer.tables.table import loose_key
from valuer_training.data.spec import Spec, make_spec

_ROLES = (("latitude", "longitude"), ("x", "y", "xy_unit"), ("date",), ("id",), ("strata",))


def merge_spec(
    like: Manifest | None, of_file: Mapping[str, Any], options: Mapping[str, Any]
) -> Spec:
    """Options override a spec file's settings, and those override the stored model's spec."""
    changes = _overlay(of_file, options)
    return make_spec(_overlay(_inherited(make_spec(like.spec), changes) if like else {}, changes))


def _overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Each change replaces its key, but the declarations of fields are merged one by one."""
    merged, old, new = {**base, **changes}, base.get("fields"), changes.get("fields")
    if isinstance(old, dict) and isinstance(new, dict):
        spelled = {loose_key(name): name for name in old}
        merged["fields"] = dict(old)
        for name, declared in new.items():
            known = spelled.get(loose_key(name), name)
            both = isinstance(declared, dict) and isinstance(old.get(known), dict)
            merged["fields"][known] = old[known] | declared if both else declared
    return merged


def default_name(sources: Any) -> str:
    """The first file's name, as far as a model's may have it; for a DataFrame, `sales`."""
    first = sources[0] if isinstance(sources, list | tuple) and sources else sources
    if not isinstance(first, str | os.PathLike):
        return "sales"
    file = Path(first).absolute()
    plain = unicodedata.normalize("NFKD", file.stem).encode("ascii", "ignore").decode().lower()
    if name := re.sub(r"[^a-z0-9_-]+", "-", plain).strip("-_")[:100]:
        return name
    raise InputError(f"No model name can be made of {quote(file.stem)}. Give one with [[name]].")


def _inherited(spec: Spec, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A stored spec, less the fields that the changes leave out."""
    asked = make_spec(
        {
            "target": spec.target,
            **{k: changes[k] for k in ("ignore", "show", "keep") if k in changes},
        }
    )
    dropped = {loose_key(name) for name in (*asked.ignore, *asked.show, *asked.keep)}
    if features := changes.get("features"):
        dropped |= {*map(loose_key, spec.features)} - {loose_key(str(name)) for name in features}

    def kept(*names: str | None) -> bool:
        return not any(name and loose_key(name) in dropped for name in names)

    inherited = spec.model_dump(exclude_defaults=True)
    ratios = {name: parts for name, parts in spec.ratios.items() if kept(*parts)}
    dropped |= {loose_key(name) for name in spec.ratios.keys() - ratios.keys()}
    for keys in _ROLES:
        if not kept(*(inherited.get(key) for key in keys[:2])):
            inherited = {key: value for key, value in inherited.items() if key not in keys}
    inherited |= {
        key: [*filter(kept, getattr(spec, key))] for key in ("increasing", "decreasing", "address")
    }
    fields = {name: declared for name, declared in spec.fields.items() if kept(name)}
    return inherited | {
        "features": [*filter(kept, spec.features)],
        "fields": fields,
        "ratios": ratios,
    }
