"""Tells whether a new version would fail the active one's callers, or serve them worse."""

from collections.abc import Iterator

from valuer.base.text import join_truncated, quote
from valuer.inference.parsers import bounds
from valuer.schemas.display import SCORE_NAMES, format_metric
from valuer.schemas.fields import Field, Target
from valuer.schemas.manifest import Manifest
from valuer.tables.table import loose_key

OTHER_UNIT = 30  # No market moves so many times between two trainings.

FEWER_ROWS = 0.5  # A version with less than this share of the active one's rows draws a warning.
WORSE = 1.25  # So does one whose own test error is this many times the active one's.


def breaking_changes(old: Manifest, new: Manifest) -> list[str]:
    before = {field.name: field for field in old.schema_.fields}
    changes = list(_target_changes(old.schema_.target, new.schema_.target))
    for field in new.schema_.fields:
        changes += _field_changes(before.get(field.name), field)
    before_spread, spread = (m.baselines["naive"].get("mae") for m in (old, new))
    if before_spread and spread and not 1 / OTHER_UNIT < spread / before_spread < OTHER_UNIT:
        changes.append(f"its target is about {spread / before_spread:.2g} times as large")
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


def signs_of_harm(old: Manifest, new: Manifest) -> Iterator[str]:
    """What suggests that a compatible version is a mistake. Each was tested on its own rows."""
    if new.rows < FEWER_ROWS * old.rows:
        yield (
            f"It was trained on {new.rows:,} rows, and the version before on {old.rows:,}. "
            "To add sales to a model, use `valuer update`."
        )
    score = "log_loss" if new.schema_.target.labels else "median_ape"
    if (before := old.test.get(score)) and (now := new.test.get(score)) and now > WORSE * before:
        figures = f"{format_metric(score, now)}, against {format_metric(score, before)} before"
        yield f"It tests worse: its {SCORE_NAMES[score].lower()} is {figures}."


def _target_changes(old: Target, new: Target) -> Iterator[str]:
    if loose_key(old.name) != loose_key(new.name):
        yield f"it predicts {quote(new.name)}, not {quote(old.name)}"
    elif bool(old.labels) != bool(new.labels):
        yield f"it answers with {'a class' if new.labels else 'a number'} instead"
    elif lost := [label for label in old.labels if label not in new.labels]:
        yield f"it lacks the classes {join_truncated(map(quote, lost))}"
    elif old.above != new.above:
        yield f"its classes are divided at {new.above}, not at {old.above}"
    elif old.positive != new.positive:
        yield (
            f"its positive class is {quote(new.positive or 'none')}, not "
            f"{quote(old.positive or 'none')}"
        )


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
