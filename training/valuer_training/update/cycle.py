"""One update: merges and judges the new sales, makes a candidate, and perhaps activates it."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from valuer.base.text import format_rows, spell_options
from valuer.errors import StoreError
from valuer.evaluation.comparison import Comparison
from valuer.inference.predictor import Predictor
from valuer.schemas.manifest import Update
from valuer.store.versions import Store
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.events import Concern, Listener, Note, VersionStored
from valuer_training.data.spec import make_spec
from valuer_training.intake.roll import RollTable
from valuer_training.promotion import judge, promote
from valuer_training.update import refresh
from valuer_training.update.candidate import make_candidate
from valuer_training.update.gate import Gate
from valuer_training.update.merge import Merged, merge
from valuer_training.update.movement import Movement, movement
from valuer_training.update.reading import NewSales, read_new_sales, with_roll
from valuer_training.update.row_checks import row_faults

if TYPE_CHECKING:
    from valuer.valuation_log.export import LoggedSales

# A new roll may move the median value by this share, and leave this share of homes with no value.
MAX_ROLL_MOVE, MAX_ROLL_LOSS = 0.1, 0.05


@dataclass(frozen=True)
class UpdateRequest:
    name: str
    files: Table | None = None
    logged: "LoggedSales | None" = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    roll: RollTable | None = None
    remove: Sequence[str] = ()
    refit: bool = False
    activate: bool = True
    force: bool = False
    report: bool = True


@dataclass(frozen=True)
class Updated:
    """What an update did. `stored` and the fields after it are None if nothing was new."""

    merged: Merged
    notes: list[Note]
    stored: VersionStored | None = None
    moved: Movement | None = None
    why_refit: str | None = None
    comparison: Comparison | None = None  # Of the active version with the candidate.


def update(store: Store, request: UpdateRequest, emit: Listener) -> Updated:
    """Store the next version, unless nothing is new or an earlier run stored the same one."""
    store.check_writable()
    name, notes = request.name, list[Note]()
    active = base = store.load(name)
    spec = make_spec(active.manifest.spec)
    if request.roll:
        base = with_roll(active, spec, request.roll, notes)
    new = read_new_sales(base, spec, request.files, request.logged, request.reading, notes)
    merged = merge(base, spec, new, request.remove, notes)
    notes += new.excluded.notes(advising=False) if new else []
    faults = list(row_faults(new, merged, notes)) if new and merged.is_changed else []
    faults += (gate := Gate(base, merged, notes)).faults()
    if faults and len(merged.corrected) > len(merged.added):
        advice = "If the active version is the wrong one, go back to one without these sales"
        notes.append(Note(f"{advice}, and update that. Or use [[force]].", Concern.HIGH))
    was_refreshed = active.manifest.update and active.manifest.update.mode == "refresh"
    if not (merged.is_changed or faults or base is not active or (request.refit and was_refreshed)):
        return Updated(merged, notes)

    digest, candidate = _digest(base, merged, request), None
    if earlier := _stored_before(store, active, digest, notes):
        emit(Note(f"Version {earlier.version} is this same update, so no other is made."))
        version, manifest, moved = earlier.version, earlier.manifest, movement(active, earlier)
    else:
        why = "it was asked for" if request.refit else refresh.why_refit(base, merged, gate.recoded)
        candidate = make_candidate(store, base, spec, merged, why, emit, compares=not faults)
        moved = movement(active, candidate.predictor)
        faults += _faults_of_result(candidate.comparison, moved, has_new_roll=base is not active)
        fitted_at = (
            refresh.fitted_at(active.manifest)
            if candidate.mode == "refresh"
            else candidate.predictor.manifest.trained_at
        )
        record = Update(
            mode=candidate.mode,
            based_on=active.version,
            digest=digest,
            fitted_at=fitted_at,
            faults=tuple(faults),
        )
        predictor = _described(candidate.predictor, record, new, notes)
        manifest = predictor.manifest
        version = store.add(name, manifest, predictor.artifact, _excluded_csv(predictor, new))

    assert manifest.update
    verdict = judge(store, name, manifest, active.version, manifest.update.faults)
    held_back = verdict.blocks
    if request.activate:
        others = f"{merged.other_changes}{', a new roll' * (base is not active)}"
        others += ", forced" * bool(verdict.blocks)
        reason = f"updated with {format_rows(len(merged.added))}{others}"
        held_back = promote(store, name, version, verdict, reason, force=request.force)
    is_active = request.activate and not held_back
    stored = VersionStored(name, version, manifest, is_active, held_back, verdict.warnings, notes)
    if not candidate:
        return Updated(merged, notes, stored, moved)
    if request.report:
        candidate.add_report(version)
    return Updated(merged, notes, stored, moved, candidate.why_refit, candidate.comparison)


def _faults_of_result(
    comparison: Comparison | None, moved: Movement, *, has_new_roll: bool
) -> list[str]:
    faults = []
    if comparison and comparison.verdict == "worse":
        faults.append(
            f"it is clearly worse on {comparison.rows:,} sales that neither version has seen"
        )
    if has_new_roll and moved.median > MAX_ROLL_MOVE:
        faults.append(f"the new roll moves the median property's value by {moved.median:.0%}")
    if has_new_roll and moved.lost > MAX_ROLL_LOSS:
        lost = f"{moved.lost:.0%} of the old roll's properties have no value"
        faults.append(f"with the new roll, {lost}: they are absent, or lack a required field")
    return faults


def _digest(active: Predictor, merged: Merged, request: UpdateRequest) -> str:
    sales, register = merged.sales, active.artifact.register
    arrays = [sales.raw_features, sales.prices, *([register.roll.values] if register else [])]
    names = (list(register.roll.ids), list(register.roll.addresses)) if register else ()
    levels = [field.levels for field in merged.schema.fields]
    ids = tuple(sales.sale_ids)
    texts = request.refit, ids, sales.excluded_reasons, sales.addresses, levels, names
    return hashlib.sha256(
        b"".join([ascii(texts).encode(), *map(np.ndarray.tobytes, arrays)])
    ).hexdigest()


def _stored_before(
    store: Store, active: Predictor, digest: str, notes: list[Note]
) -> Predictor | None:
    """The version that this same update made, if any. A note tells of another that waits."""
    waiting = []
    for version in (v for v in store.versions(active.name) if v > active.version):
        with suppress(StoreError):  # A damaged version is made again.
            record = store.manifest(active.name, version).update
            if record and record.based_on == active.version:
                if record.digest == digest:
                    return store.load(active.name, version)
                waiting += [] if record.faults else [version]
    if waiting:
        text = (
            f"Version {waiting[-1]} is not active, so this update lacks any sale that only it has."
        )
        notes.append(Note(text, Concern.HIGH))
    return None


def _described(
    candidate: Predictor, record: Update, new: NewSales | None, notes: list[Note]
) -> Predictor:
    """The candidate with this update's record and notes, once it has answered its own example."""
    manifest = candidate.manifest
    excluded = {"excluded_rows": len(new.excluded.listed) if new else 0}
    of_fit = manifest.notes if record.mode == "refit" else ()
    changes = {
        "update": record,
        "evaluation": manifest.evaluation.model_copy(update=excluded),
        "notes": (*(spell_options(note.template, "flag") for note in notes), *of_fit),
    }
    described = Predictor(
        candidate.name, 0, manifest.model_copy(update=changes), candidate.artifact
    )
    described.warm_up()
    return described


def _excluded_csv(candidate: Predictor, new: NewSales | None) -> str:
    if not new:
        return ""
    schema, table = candidate.schema, new.excluded.table
    read = table.match([*schema.naming_columns, *schema.positions, schema.target.name])
    return new.excluded.as_csv([table.names[position] for position in read.values()])
