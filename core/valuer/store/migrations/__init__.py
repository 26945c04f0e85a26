"""Lifts what an earlier release stored to the current format, in memory, a format at a time.

A key that a step does not know is refused, by the step itself or by `valuer.store.format`.
"""

from typing import Any

from valuer.schemas.manifest import Manifest
from valuer.store.migrations import format_1, format_2

_STEPS = (format_1, format_2)


def migrate_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """`format` keeps the number that is on disk, by which the artifact is then migrated."""
    for step in _STEPS[stored["format"] - 1 :]:
        stored = step.lift_manifest(stored)
    return stored


def migrate_artifact(stored: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    """The artifact that was stored beside `manifest`, with the keys of the current format."""
    stored = format_1.lift_artifact(stored) if manifest.format == 1 else stored
    return format_2.lift_artifact(stored, manifest) if manifest.format <= 2 else stored
