"""Settles what becomes of each column: by its cells, and then by its values beside the others'."""

from collections.abc import Sequence
from dataclasses import dataclass

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.schemas.fields import Field, Target
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.address import find_address
from valuer_training.intake.fields import read_fields
from valuer_training.intake.identifiers import property_column
from valuer_training.intake.leaks import find_leaks, name_notes
from valuer_training.intake.roles import choose_roles, profiles_of, with_names
from valuer_training.intake.rules import Column, Rule
from valuer_training.intake.sale_date import needless_dates


@dataclass(frozen=True)
class ChosenColumns:
    """`profiles` and `roles` are by position in the table."""

    profiles: dict[int, Column]
    roles: dict[int, ColumnRole]
    fields: list[tuple[Field, Floats]]  # Those to fit, with their values.
    identifier: str | None
    address: tuple[str, ...]
    on_leaks: list[Note]
    notes: list[Note]


def choose_columns(
    table: Table,
    spec: Spec,
    asked: Spec,
    target: Target,
    amounts: Floats,
    rules: Sequence[Rule],
    options: ReadOptions,
) -> ChosenColumns:
    """`asked` is the spec as it was before a roll settled the identifier."""
    columns = profiles_of(table, spec)
    guessed = choose_roles(columns, spec, amounts, rules)
    address = spec.address or find_address(c for c in columns.values() if c.name not in spec.ignore)
    roles = with_names(guessed, address, asked, spec.id)
    read, remarks = read_fields(table, columns, roles, spec.changed(address=address), options)
    roles |= needless_dates(read, roles, spec)
    read = {position: field for position, field in read.items() if roles[position].kind}
    leaks, on_leaks = {} if spec.features else find_leaks(read, columns, roles, amounts, target), []
    for position, how in leaks.items():
        name = roles[position].column
        roles[position] = guessed[position] = ColumnRole(name, Role.LEFT_OUT, how)
        text = f"Left out {quote(name)}, with which the score would be too good to be true: {how}."
        on_leaks.append(Note(f"{text} To keep it, list it in [[features]].", Concern.HIGH))
    identifier = spec.id or property_column(columns, guessed)
    if len(address) > 1 and identifier in address:  # It names nothing alone.
        identifier = None
    fitted = [position for position in read if position not in leaks]
    fields, notes = [read[p] for p in fitted], [note for p in fitted for note in remarks[p]]
    notes += [] if spec.features else name_notes([field for field, _ in fields], target)
    return ChosenColumns(columns, roles, fields, identifier, address, on_leaks, notes)
