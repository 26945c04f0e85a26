"""Finds the identifiers and addresses by which a roll and the sales are joined."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from valuer.base.text import join_truncated, quote
from valuer.errors import InputError
from valuer.inference.table_inputs import addresses_in, identifiers_in
from valuer.model.market.identity import is_row_number
from valuer.schemas.fields import level_key
from valuer.tables.cells import is_blank
from valuer.tables.table import Table, loose_key
from valuer_training.data.events import Role
from valuer_training.data.spec import Spec
from valuer_training.intake.address import find_address
from valuer_training.intake.rules import UNFITTED_RULES, Column
from valuer_training.intake.vocabulary import says, says_code

MIN_MATCHED = 0.5  # If fewer of the sales are in the roll, the two files do not belong together.

_SHORTENED = re.compile(r"\d[.,]\d+E\+?\d\d?", re.IGNORECASE)  # A spreadsheet's long number.


class JoinKeys(NamedTuple):
    """The columns that name one table's properties, and each row's text in them, or ""."""

    id_column: str | None
    address_columns: tuple[str, ...]
    ids: Sequence[str]
    addresses: Sequence[str]


def join_keys(
    sales: Table, roll: Table, of_roll: Sequence[Column], spec: Spec
) -> tuple[JoinKeys, JoinKeys]:
    """Those of the sales and of the roll, whose columns are `of_roll`. InputError if none pair."""
    if spec.id and not roll.match([spec.id]):
        sales.require(spec.id, "given as id, which takes one column")
    unused = sales.match([spec.target, *spec.ignore]).values()
    of_sales = [Column(n, sales.columns[p]) for p, n in enumerate(sales.names) if p not in unused]
    sales_address, roll_address = _address(sales, of_sales, spec), _address(roll, of_roll, spec)
    sales_id, roll_id = _identifier_columns(
        _identifying(of_sales, sales_address, spec), _identifying(of_roll, roll_address, spec), spec
    )
    if not sales_id and not (sales_address and roll_address):
        raise InputError(
            "The roll and the sales share no identifier and no address, and row numbers do not "
            "count unless [[id]] names them. See also [[address]]. "
            f"The roll has {join_truncated(map(quote, roll.names), 12)}."
        )
    return _read(sales, sales_id, sales_address, "sales"), _read(
        roll, roll_id, roll_address, "roll"
    )


def _address(table: Table, columns: Sequence[Column], spec: Spec) -> tuple[str, ...]:
    """The columns that were asked for, if this table has them all. Else those that are found."""
    positions = table.match(spec.address)
    if spec.address and len(positions) == len(spec.address):
        return tuple(table.names[positions[name]] for name in spec.address)
    return find_address(columns)


def _identifying(columns: Sequence[Column], address: Sequence[str], spec: Spec) -> list[Column]:
    """The column that was asked for, or else those that could name a property."""
    columns = [column for column in columns if column.counts and column.name not in address]
    if asked := [c for c in columns if spec.id and loose_key(c.name) == loose_key(spec.id)]:
        return asked
    rules = [rule for rule in UNFITTED_RULES if rule.role == Role.IDENTIFIER]
    return [
        column
        for column in columns
        if not (says(column.name, "sale") and says_code(column.name))
        if any(rule.test(column) for rule in rules)
        or (
            says(column.name, "property", "identifier")
            and column.distinct > 0.5
            and (column.could_identify or says(column.name, "identifier"))
        )
    ]


def _identifier_columns(
    of_sales: Sequence[Column], of_roll: Sequence[Column], spec: Spec
) -> tuple[str | None, str | None]:
    """The sales' identifier and the roll's. Without such a pair, the roll's own, if it has one.

    Two columns pair by name, or else by holding the same values. Row numbers pair with nothing,
    since any two files share them.
    """

    def numbers_rows(column: Column) -> bool:
        trusted = spec.id or says(column.name, "property")
        return (
            not trusted
            and column.distinct == 1
            and is_row_number([t.strip() for t in column.counts])
        )

    pairs, of_sales = [], [column for column in of_sales if not numbers_rows(column)]
    for theirs in of_roll:
        keys = set(map(level_key, theirs.counts))
        for ours in of_sales:
            share = sum(level_key(text) in keys for text in ours.counts) / len(ours.counts)
            alike, many = loose_key(ours.name) == loose_key(theirs.name), share >= MIN_MATCHED
            if alike or (many and not numbers_rows(theirs)):
                rank = many, round(theirs.distinct, 1), alike, says(theirs.name, "property"), share
                pairs.append((rank, ours.name, theirs.name))
    if pairs:
        return max(pairs)[1:]
    named = (
        c.name for c in of_roll if says(c.name, "property", "identifier") and not numbers_rows(c)
    )
    return None, next(
        (name for name in named if loose_key(name) == loose_key(spec.id or name)), None
    )


def _read(table: Table, name: str | None, address: tuple[str, ...], file: str) -> JoinKeys:
    """A table's keys, or InputError if a spreadsheet has cut an identifier short."""
    ids = ["" if is_blank(text) else text for text in identifiers_in(table, name)]
    if shortened := next(filter(_SHORTENED.fullmatch, ids), None):
        raise InputError(
            f"In the {file}, {table.line(ids.index(shortened))}, column {quote(name)}: "
            f"{quote(shortened)} has lost its last digits in a spreadsheet. Export it as text."
        )
    blanks = [""] * len(table)
    return JoinKeys(name, address, ids or blanks, addresses_in(table, address) or blanks)
