"""Gives every column of a table its role. What the spec says overrides what is guessed."""

from dataclasses import dataclass

import numpy as np

from valuer.errors import InputError, quote
from valuer.schema import Kind
from valuer.tables.numbers import decimal_evidence, read_numbers
from valuer.tables.table import Table
from valuer_training.intake.kinds import Guess, guess_kind, guess_role, words
from valuer_training.spec import Spec, make_spec

DEGREES = {"latitude": 90, "longitude": 180}  # Either side of zero.

_COORDINATES = {"latitude": {"lat", "latitude"}, "longitude": {"lon", "lng", "long", "longitude"}}
_OF_SALE = {"sale", "sold", "saledate", "transaction", "closing", "close", "closed", "deed"}
_OF_SALE |= {"completion", "completed", "settlement"}
_NOT_OF_SALE = {"built", "build", "birth", "dob", "renovated", "renovation", "construction"}


@dataclass(frozen=True)
class Decision:
    """`kind` is None for a column that is not fitted."""

    column: str
    role: str
    reason: str
    kind: Kind | None = None


def with_table_names(spec: Spec, table: Table) -> Spec:
    """The spec with each column spelled as the table spells it, or an error if there is none.

    A declared field keeps its declared spelling, which callers may already be sending.
    """
    names = _spellings(table, spec)

    def spelled(name: str, option: str) -> str:
        if name in spec.ratios and option == "features":
            return name
        return names[table.require(name, f"given as {option}")]

    changes: dict[str, object] = {}
    for option in ("target", "latitude", "longitude", "date", "id"):
        if (name := getattr(spec, option)) is not None:
            changes[option] = spelled(name, option)
    for option in ("features", "ignore", "categorical", "show"):
        changes[option] = tuple(dict.fromkeys(spelled(n, option) for n in getattr(spec, option)))
    for name in spec.fields:
        table.require(name, "declared in the spec")
    changes["ratios"] = {
        name: tuple(spelled(part, f"part of {quote(name)}") for part in parts)
        for name, parts in spec.ratios.items()
    }
    return make_spec(spec.model_dump() | changes)


def decide(table: Table, spec: Spec) -> dict[int, Decision]:
    """A decision for every column but the target, by position."""
    if spec.target in (*spec.features, spec.latitude, spec.longitude, spec.date, spec.id):
        raise InputError(f"{quote(spec.target)} is the target, so it can have no other role.")
    decisions = {
        position: _decide(name, table, position, spec)
        for position, name in enumerate(_spellings(table, spec))
        if name != spec.target
    }
    if not any(decision.kind for decision in decisions.values()):
        decisions |= _last_usable(table, decisions, spec)
    decisions |= _coordinates(table, decisions, spec)
    return decisions | _sale_date(decisions, spec)


def _spellings(table: Table, spec: Spec) -> list[str]:
    declared = {position: name for name, position in table.match(list(spec.fields)).items()}
    return [declared.get(position, name.strip()) for position, name in enumerate(table.names)]


def _decide(name: str, table: Table, position: int, spec: Spec) -> Decision:
    cells, declared = table.columns[position], spec.fields.get(name)
    if name in (spec.latitude, spec.longitude):
        return Decision(name, "number", "as asked", "number")
    if name == spec.date:
        return Decision(name, "date", "as asked", "date")
    if name in spec.ignore:
        return Decision(name, "left out", "as asked")
    if name in spec.show:
        return Decision(name, "shown", "as asked: carried for comparables, not fitted")
    if name == spec.id and name not in spec.features:
        return Decision(name, "identifier", "as asked")
    guess = guess_role(name, cells)
    if name not in spec.features and spec.features and guess.role != "identifier":
        return Decision(name, "left out", "it is not in --features")
    asked = "category" if name in spec.categorical else declared.kind if declared else None
    if asked and (name in spec.features or not spec.features):
        guess = Guess(asked, "as asked")
    elif name in spec.features and guess.role in ("identifier", "left out"):
        guess = Guess(guess_kind(name, cells).role, f"kept as asked, though {guess.reason}")
    return _decision(name, guess)


def _decision(name: str, guess: Guess) -> Decision:
    if guess.role == "identifier" or guess.role == "left out":
        return Decision(name, guess.role, guess.reason)
    return Decision(name, guess.role, guess.reason, guess.role)


def _last_usable(table: Table, decisions: dict[int, Decision], spec: Spec) -> dict[int, Decision]:
    for position, decision in reversed(decisions.items()):
        if decision.role == "identifier" and decision.column != spec.id:
            kind = guess_kind(decision.column, table.columns[position]).role
            return {
                position: _decision(decision.column, Guess(kind, "it is the last usable field"))
            }
    raise InputError(
        f"Nothing is left to predict {quote(spec.target)} from: every other column is constant, "
        "blank or left out."
    )


def _coordinates(table: Table, decisions: dict[int, Decision], spec: Spec) -> dict[int, Decision]:
    found: dict[int, Decision] = {}
    for role, spellings in _COORDINATES.items():
        asked, limit = getattr(spec, role), DEGREES[role]
        named = [
            position
            for position, d in decisions.items()
            if d.column == asked
            or (not asked and d.kind == "number" and spellings & {*words(d.column)})
        ]
        if not named:
            return {}
        position = min(named, key=lambda p: len(decisions[p].column))
        cells, name = table.columns[position], decisions[position].column
        values = read_numbers(cells, decimal_evidence(cells).shown).values
        beyond = np.flatnonzero(np.abs(values) > limit)
        if asked and len(beyond):
            raise InputError(
                f"{table.where(beyond[0], position)}: a {role} lies within ±{limit} degrees. "
                "Are the coordinates swapped, or in another unit?"
            )
        if len(beyond):
            reason = f"not a {role}: line {table.lines[beyond[0]]} is beyond ±{limit} degrees"
            return {position: Decision(name, "number", reason, "number")}
        found[position] = Decision(
            name, role, "as asked" if asked else "its name and range say so", "number"
        )
    return found if len(found) == 2 else {}


def _sale_date(decisions: dict[int, Decision], spec: Spec) -> dict[int, Decision]:
    def likelihood(position: int) -> tuple[bool, bool]:
        name = decisions[position].column
        return name == spec.date, bool(_OF_SALE & {*words(name)})

    dates = [
        position
        for position, d in decisions.items()
        if d.kind == "date" and (d.column == spec.date or not _NOT_OF_SALE & {*words(d.column)})
    ]
    if not dates:
        return {}
    position = max(dates, key=likelihood)
    decision = decisions[position]
    reason = decision.reason if len(dates) == 1 or spec.date else "the likeliest; see --date"
    return {position: Decision(decision.column, "sale date", reason, "date")}
