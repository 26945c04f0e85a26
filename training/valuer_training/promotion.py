"""Decides whether a version is activated: after training, after an update, or by hand."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from valuer.base.text import join_truncated, quote
from valuer.errors import StoreError
from valuer.inference.parsers import bounds
from valuer.schemas.display import SCORE_NAMES, format_metric
from valuer.schemas.fields import Field, Target
from valuer.schemas.manifest import Manifest
from valuer.store.versions import Store
from valuer.tables.table import loose_key

# Prices so many times larger or smaller suggest another unit. Two tables may hold different homes,
# so proof takes the second figure.
OTHER_UNIT, OTHER_UNIT_OF_TABLES = 2.0, 30.0
FEWER_ROWS = 0.5  # A version with less than this share of the active one's rows draws a warning.
FEWER_PROPERTIES = 0.9  # So does one that knows less than this share of its properties.
WORSE = 1.25  # So does one whose own test error is this many times the active one's.


class Verdict(NamedTuple):
    """`blocks` keep a candidate from replacing version `active`. `warnings` do not."""

    active: int | None
    blocks: list[str]
    warnings: list[str]


def judge(
    store: Store, name: str, candidate: Manifest, active: int | None, faults: Sequence[str] = ()
) -> Verdict:
    """Set a candidate against version `active`. One that is absent or damaged serves nobody.

    `faults` are what an update found wrong, and block it too.
    """
    with suppress(StoreError):
        if active is not None:
            old = store.manifest(name, active)
            blocks = [*faults, *_breaking_changes(old, candidate)]
            back = f"To go back, run: valuer models activate {name} {active}"
            return Verdict(active, blocks, [f"{s} {back}" for s in _signs_of_harm(old, candidate)])
    return Verdict(None, [], [])


def promote(
    store: Store, name: str, version: int, verdict: Verdict, reason: str, *, force: bool = False
) -> list[str]:
    """Activate a version, and record the `reason`. Returns why not, if it was held back.

    `force` overrules the verdict, but not an activation by someone else since it was reached.
    """
    if verdict.blocks and not force:
        return verdict.blocks
    activated = store.activate(name, version, reason, replacing=verdict.active)
    return [] if activated else ["another version was activated meanwhile"]


def activate_by_hand(store: Store, name: str, version: int) -> list[str]:
    """Roll back or forward, which nothing blocks. Returns how the change may fail callers."""
    verdict = judge(store, name, store.manifest(name, version), active_version(store, name))
    promote(store, name, version, verdict._replace(active=None), "by hand", force=True)
    return verdict.blocks


def active_version(store: Store, name: str) -> int | None:
    """The version that is served, or None if there is none or its record is damaged."""
    with suppress(StoreError):
        return store.active(name)
    return None


def _breaking_changes(old: Manifest, new: Manifest) -> list[str]:
    before = {field.name: field for field in old.schema_.fields}
    changes = list(_target_changes(old.schema_.target, new.schema_.target))
    for field in new.schema_.fields:
        changes += _field_changes(before.get(field.name), field)
    if abs(math.log(ratio := _target_ratio(old, new))) >= math.log(OTHER_UNIT_OF_TABLES):
        changes.append(f"its target is about {ratio:.2g} times as large")
    names = list(new.schema_.positions)
    takes_matrix = all(field.kind == "number" for field in (*before.values(), *new.schema_.fields))
    if all(f.kind == "number" for f in before.values()) and (
        len(names) != len(before) or not takes_matrix
    ):
        changes.append(f"a lone tensor of {len(before)} columns no longer fits it")
    elif takes_matrix and names != list(before):
        changes.append(f"the columns of a lone tensor are now {join_truncated(map(quote, names))}")
    if new.spec.get("private") and not old.spec.get("private"):
        changes.append("it is private, so it refuses requests for comparables")
    return changes


def _target_ratio(old: Manifest, new: Manifest) -> float:
    before, now = (manifest.baselines["naive"].get("mae") for manifest in (old, new))
    return float(now / before) if before and now else 1.0


def _signs_of_harm(old: Manifest, new: Manifest) -> Iterator[str]:
    """What suggests that a compatible version is a mistake. Each was tested on its own rows."""
    if new.rows < FEWER_ROWS * old.rows:
        yield (
            f"It was trained on {new.rows:,} rows, and the version before on {old.rows:,}. "
            "To add sales to a model, use `valuer update`."
        )
    lost = [name for name in old.schema_.naming_columns if name not in new.schema_.naming_columns]
    if old.properties and lost:
        yield f"It no longer knows a property by {quote(lost[0])}."
    elif old.schema_.naming_columns and new.properties < FEWER_PROPERTIES * old.properties:
        counts = f"{new.properties:,} properties, and the version before {old.properties:,}"
        yield f"It knows {counts}. If that had a roll, give it again."
    if abs(math.log(ratio := _target_ratio(old, new))) >= math.log(OTHER_UNIT):
        yield f"Its target varies {ratio:.2g} times as much as before. Check the unit."
    score = "log_loss" if new.schema_.target.is_class else "median_ape"
    if (before := old.test.get(score)) and (now := new.test.get(score)) and now > WORSE * before:
        figures = f"{format_metric(score, now)}, against {format_metric(score, before)} before"
        yield f"It tests worse: its {SCORE_NAMES[score].lower()} is {figures}."


def _target_changes(old: Target, new: Target) -> Iterator[str]:
    if loose_key(old.name) != loose_key(new.name):
        yield f"it predicts {quote(new.name)}, not {quote(old.name)}"
    elif old.is_class != new.is_class:
        yield f"it answers with {'a class' if new.is_class else 'a number'} instead"
    elif lost := [label for label in old.labels if label not in new.labels]:
        yield f"it lacks the classes {join_truncated(map(quote, lost))}"
    elif old.above != new.above:
        yield f"its classes are divided at {new.above}, not at {old.above}"
    elif old.positive != new.positive:
        now, before = (quote(target.positive or "none") for target in (new, old))
        yield f"its positive class is {now}, not {before}"


def _field_changes(old: Field | None, new: Field) -> Iterator[str]:
    name = quote(new.name)
    if not new.optional and (old is None or old.optional):
        yield f"it requires {name}, which {'is new' if old is None else 'was optional'}"
    if old is None:
        return
    if old.kind != new.kind:
        yield f"{name} is a {new.kind}, and was a {old.kind}"
    elif bounds(new)[0] > bounds(old)[0] or bounds(new)[1] < bounds(old)[1]:
        yield f"{name} has tighter bounds"
    elif old.day_first is not None and new.day_first != old.day_first:
        yield f"{name} no longer takes the {'day' if old.day_first else 'month'} first"
