"""Gives every column of a table its role. What the spec says overrides what is guessed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.errors import InputError
from valuer.tables.table import Table
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import COLUMN_LISTS, NONE, Spec, make_spec
from valuer_training.intake.coordinates import find_coordinates
from valuer_training.intake.identifiers import refine_identifiers
from valuer_training.intake.rules import ASKED, Column, Rule, first_match
from valuer_training.intake.sale_date import find_sale_date


def with_table_names(spec: Spec, table: Table) -> Spec:
    """The spec with each column spelled as the table spells it, or an error if there is none.

    A declared field keeps its declared spelling, which callers may already be sending.
    """
    names = _spellings(table, spec)

    def spelled(name: str, option: str) -> str:
        if name in spec.ratios and option == "features":
            return name
        if option in ("strata", "increasing") and name.strip().casefold() == NONE:
            return NONE
        return names[table.require(name, f"given as {option}")]

    changes: dict[str, object] = {}
    for option in ("target", "latitude", "longitude", "x", "y", "date", "id", "strata"):
        if (name := getattr(spec, option)) is not None:
            changes[option] = spelled(name, option)
    for option in COLUMN_LISTS:
        changes[option] = tuple(dict.fromkeys(spelled(n, option) for n in getattr(spec, option)))
    changes["keep"] = {spelled(name, "keep"): values for name, values in spec.keep.items()}
    for name in spec.fields:
        table.require(name, "declared in the spec")
    changes["ratios"] = {
        name: tuple(spelled(part, f"part of {quote(name)}") for part in parts)
        for name, parts in spec.ratios.items()
    }
    return make_spec(spec.model_dump() | changes)


def profiles_of(table: Table, spec: Spec) -> dict[int, Column]:
    """A profile of every column but the target, by position."""
    named = enumerate(_spellings(table, spec))
    return {p: Column(name, table.columns[p]) for p, name in named if name != spec.target}


def choose_roles(
    columns: Mapping[int, Column], spec: Spec, amounts: Floats, rules: Sequence[Rule]
) -> dict[int, ColumnRole]:
    """Each column's role by the rules, and then by the steps that compare columns."""
    others = spec.latitude, spec.longitude, spec.x, spec.y, spec.date, spec.id, *spec.address
    others += (spec.strata, *spec.keep)
    if spec.target in (*spec.features, *others):
        raise InputError(f"{quote(spec.target)} is the target, so it can have no other role.")
    roles = {p: first_match(column, rules, spec.features) for p, column in columns.items()}
    for step in (_keep_a_field, find_coordinates, find_sale_date):
        roles |= step(columns, roles, spec)
    roles |= refine_identifiers(columns, roles, spec, amounts)
    return roles | _keep_a_field(columns, roles, spec)  # The last field may have been a deed.


def with_names(
    roles: Mapping[int, ColumnRole], address: Collection[str], asked: Spec, identifier: str | None
) -> dict[int, ColumnRole]:
    """The roles, saying which columns are the address, and which `identifier` a roll settled.

    A column of the address that is fitted or shown stays so.
    """

    def named(chosen: ColumnRole) -> ColumnRole:
        if chosen.column not in address:
            of_roll = chosen.column == identifier and not asked.id
            return replace(chosen, reason="it names the roll's properties") if of_roll else chosen
        # A whole address may look like a number with words, but is no measure.
        is_misread = chosen.role == Role.NUMBER and len(address) == 1 and not asked.features
        if (chosen.kind or chosen.role == Role.SHOWN) and not is_misread:
            also = "the address" if len(address) == 1 else "part of the address"
            return replace(chosen, reason=f"{chosen.reason}; also {also}")
        why = ASKED if asked.address else "its name and its cells say so; see [[address]]"
        return ColumnRole(chosen.column, Role.ADDRESS, why)

    return {position: named(chosen) for position, chosen in roles.items()}


def _spellings(table: Table, spec: Spec) -> list[str]:
    declared = {position: name for name, position in table.match(list(spec.fields)).items()}
    return [declared.get(position, name.strip()) for position, name in enumerate(table.names)]


def _keep_a_field(
    columns: Mapping[int, Column], roles: Mapping[int, ColumnRole], spec: Spec
) -> dict[int, ColumnRole]:
    if any(chosen.kind for chosen in roles.values()):
        return {}
    for position in reversed(list(roles)):
        if roles[position].role == Role.IDENTIFIER and roles[position].column != spec.id:
            return {position: replace(columns[position].kind, reason="it is the last usable field")}
    raise InputError(
        f"Nothing is left to predict {quote(spec.target)} from: every other column is constant, "
        "blank or left out."
    )
