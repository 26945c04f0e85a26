"""Gives every column of a table its role. What the spec says overrides what is guessed."""

from collections.abc import Collection, Sequence

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.errors import InputError
from valuer.tables.cells import Cell
from valuer.tables.table import Table
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec, make_spec
from valuer_training.intake.coordinates import find_coordinates
from valuer_training.intake.identifiers import refine_identifiers
from valuer_training.intake.kinds import Guess, filled_counts, guess_kind, guess_role
from valuer_training.intake.sale_date import find_sale_date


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
    for option in ("target", "latitude", "longitude", "x", "y", "date", "id"):
        if (name := getattr(spec, option)) is not None:
            changes[option] = spelled(name, option)
    for option in ("features", "ignore", "categorical", "show", "increasing", "decreasing"):
        changes[option] = tuple(dict.fromkeys(spelled(n, option) for n in getattr(spec, option)))
    for name in spec.fields:
        table.require(name, "declared in the spec")
    changes["ratios"] = {
        name: tuple(spelled(part, f"part of {quote(name)}") for part in parts)
        for name, parts in spec.ratios.items()
    }
    return make_spec(spec.model_dump() | changes)


def choose_roles(
    table: Table, spec: Spec, amounts: Floats, date_parts: Collection[str]
) -> dict[int, ColumnRole]:
    """A role for every column but the target, by position."""
    if spec.target in (
        *spec.features,
        spec.latitude,
        spec.longitude,
        spec.x,
        spec.y,
        spec.date,
        spec.id,
    ):
        raise InputError(f"{quote(spec.target)} is the target, so it can have no other role.")
    roles = {
        position: ColumnRole(name, *_role(name, table.columns[position], spec, date_parts))
        for position, name in enumerate(_spellings(table, spec))
        if name != spec.target
    }
    if not any(own.kind for own in roles.values()):
        roles |= _last_usable(table, roles, spec)
    roles |= find_coordinates(table, roles, spec)
    roles |= find_sale_date(table, roles, spec)
    return roles | refine_identifiers(table, roles, amounts, spec)


def _spellings(table: Table, spec: Spec) -> list[str]:
    declared = {position: name for name, position in table.match(list(spec.fields)).items()}
    return [declared.get(position, name.strip()) for position, name in enumerate(table.names)]


def _role(name: str, cells: Sequence[Cell], spec: Spec, date_parts: Collection[str]) -> Guess:
    if name in (spec.latitude, spec.longitude, spec.x, spec.y):
        return Guess(Role.NUMBER, "as asked")
    if name == spec.date:
        return Guess(Role.DATE, f"made of {' and '.join(date_parts)}" if date_parts else "as asked")
    if name in date_parts:
        return Guess(Role.DATE_PART, "it is part of the sale date")
    if name in spec.ignore:
        return Guess(Role.LEFT_OUT, "as asked")
    if name in spec.show:
        return Guess(Role.SHOWN, "as asked: carried for comparables, not fitted")
    if name == spec.id and name not in spec.features:
        return Guess(Role.IDENTIFIER, "as asked")
    declared = spec.fields.get(name)
    asked = "category" if name in spec.categorical else declared.kind if declared else None
    if asked and (name in spec.features or not spec.features):
        return Guess(Role(asked), "as asked")
    guess = guess_role(name, cells)
    if spec.features and name not in spec.features and guess.role != Role.IDENTIFIER:
        return Guess(Role.LEFT_OUT, "it is not in [[features]]")
    if name in spec.features and guess.role in (Role.IDENTIFIER, Role.LEFT_OUT):
        kind = guess_kind(name, filled_counts(cells)).role
        return Guess(kind, f"kept as asked, though {guess.reason}")
    return guess


def _last_usable(table: Table, roles: dict[int, ColumnRole], spec: Spec) -> dict[int, ColumnRole]:
    for position, own in reversed(roles.items()):
        if own.role == Role.IDENTIFIER and own.column != spec.id:
            kind = guess_kind(own.column, filled_counts(table.columns[position])).role
            return {position: ColumnRole(own.column, kind, "it is the last usable field")}
    raise InputError(
        f"Nothing is left to predict {quote(spec.target)} from: every other column is constant, "
        "blank or left out."
    )
