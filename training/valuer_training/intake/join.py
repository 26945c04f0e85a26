"""Joins a roll to the sales, by identifier or else by address, or says why it cannot."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from valuer.base.arrays import Ints
from valuer.base.text import format_rows, join_truncated, quote
from valuer.errors import InputError
from valuer.inference.table_inputs import addresses_in, identifiers_in
from valuer.model.market.identity import NO_KEY, address_keys, is_row_number, is_unique, text_keys
from valuer.model.market.roll import RollKeys
from valuer.schemas.fields import level_key
from valuer.tables.cells import is_blank, text_of
from valuer.tables.table import ReadOptions, Table, loose_key
from valuer_training.data.events import Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.address import find_address
from valuer_training.intake.exclusions import Exclusions, Reason, totals_rows
from valuer_training.intake.people import holds_people, may_hold_people
from valuer_training.intake.roll import RollTable
from valuer_training.intake.rules import PEOPLE, UNFITTED_RULES, Column
from valuer_training.intake.sources import typed_rows
from valuer_training.intake.vocabulary import says, says_code

MIN_MATCHED = 0.5  # If fewer of the sales are in the roll, the two files do not belong together.

_SHORTENED = re.compile(r"\d[.,]\d+E\+?\d\d?", re.IGNORECASE)  # A spreadsheet's long number.


@dataclass(frozen=True)
class Joined:
    """The sales with the roll's other columns, and the roll with one row for each property."""

    sales: Table
    spec: Spec
    lent: list[str]  # The columns that describe a property, and that only the roll had.
    unmatched: Ints  # The sales that are of no property of the roll.
    roll: RollTable
    ids: Sequence[str]  # Of the roll's rows.
    notes: list[Note]

    def exclude_unmatched(self, excluded: Exclusions) -> Iterator[Note]:
        """Leave out the unmatched sales if they lack columns. If not, only note them."""
        names = identifiers_in(self.sales, self.spec.id) or [""] * len(self.sales)

        def named(row: int) -> str:
            return f"{self.sales.line(row)}{f' ({quote(names[row])})' * bool(names[row])}"

        if self.lent:
            excluded.add(self.unmatched, Reason.NO_PROPERTY, named)
        elif rows := self.unmatched.tolist():
            examples = join_truncated(map(named, rows), 3, "; ")
            yield Note(f"Kept {format_rows(len(rows))} with {Reason.NO_PROPERTY}: {examples}.")


def join_roll(sales: Table, given: RollTable, spec: Spec) -> Joined:
    """Give the sales the roll's other columns, or raise InputError."""
    notes: list[Note] = []
    of_sales, of_roll = _profiles(sales, spec), _usable_columns(given.table, sales, spec, notes)
    names, cells = tuple(c.name for c in of_roll), [column.cells for column in of_roll]
    roll = replace(given.table, names=names, columns=cells, arrow_types=())
    if spec.id and not roll.match([spec.id]):
        sales.require(spec.id, "given as id, which takes one column")
    sales_address, roll_address = _address(sales, of_sales, spec), _address(roll, of_roll, spec)
    sales_id, roll_id = _identifier_columns(
        _identifying(of_sales, sales_address, spec), _identifying(of_roll, roll_address, spec), spec
    )
    if not (sales_id and roll_id) and not (sales_address and roll_address):
        raise InputError(
            "The roll and the sales share no identifier and no address, and row numbers do not "
            f"count unless [[id]] names them. See also [[address]]. "
            f"The roll has {join_truncated(map(quote, roll.names), 12)}."
        )
    ids, addresses = (
        _identifiers(roll, roll_id, "roll"),
        given.addresses or _addresses(roll, roll_address),
    )
    if len(kept := _distinct_properties(roll, ids, addresses, notes)) < len(roll):
        roll, ids, addresses = roll.take(kept), [ids[r] for r in kept], [addresses[r] for r in kept]
    sold = _identifiers(sales, sales_id, "sales"), _addresses(sales, sales_address)
    rows = RollKeys(ids, addresses).rows_of(*sold)
    shared = {
        *roll.match(list(sales.names)).values(),
        roll.find(roll_id) if sales_id and roll_id else None,
    }
    added = [name for position, name in enumerate(roll.names) if position not in shared]
    lent = [name for name in added if name not in (roll_id, *roll_address)]
    if (rows >= 0).mean() < MIN_MATCHED:
        spellings = (sold[0], ids) if sales_id and roll_id else (sold[1], addresses)
        if lent:
            raise InputError(_mismatch(rows, *spellings))
        notes.append(Note(_mismatch(rows, *spellings), Concern.HIGH))
    counts = f"{len(roll):,} properties, of which {len(np.unique(rows[rows >= 0])):,} have a sale"
    by = quote(roll_id) if sales_id and roll_id else "address"
    notes.append(Note(f"The roll has {counts}. It was joined by {by}.", Concern.NONE))
    sales = _with_columns(sales, roll, rows, added, lent, given.reading)
    of_roll_alone = given.table.match(spec.ignore).keys() - sales.match(spec.ignore).keys()
    ignore = tuple(name for name in spec.ignore if name not in of_roll_alone)
    spec = spec.changed(id=spec.id or sales_id or roll_id, ignore=ignore)
    given = replace(given, table=roll, addresses=addresses)
    return Joined(sales, spec, lent, np.flatnonzero(rows < 0), given, ids, notes)


def _with_columns(
    sales: Table,
    roll: Table,
    rows: Ints,
    added: Sequence[str],
    lent: Sequence[str],
    reading: ReadOptions,
) -> Table:
    """The sales with the `added` columns of their `rows` in the roll. Those that are `lent` are
    typed, so that neither file's decimal mark or order of dates is taken for the other's."""
    try:
        typed = typed_rows(roll, rows.clip(0).tolist(), reading)
    except InputError as error:
        raise InputError(f"In the roll: {error.template}") from None
    for name in added:
        position = roll.names.index(name)
        cells = (
            typed.columns[position]
            if name in lent
            else map(roll.columns[position].__getitem__, rows)
        )
        sales = sales.with_column(
            name, [c if r >= 0 else None for c, r in zip(cells, rows, strict=True)]
        )
    return sales


def _usable_columns(roll: Table, sales: Table, spec: Spec, notes: list[Note]) -> list[Column]:
    """The roll's columns, less those that are to be ignored, those of people, and those that tell
    of a sale, such as the last price."""
    listed = [*spec.features, *spec.show, *spec.categorical, *spec.address, spec.id or ""]
    asked, shared = (set(roll.match(names).values()) for names in (listed, sales.names))
    unused, usable = roll.match([spec.target, *spec.ignore]).values(), []
    for position, name in enumerate(roll.names):
        if position in unused or not name.strip():
            continue
        column, why = Column(name, roll.columns[position]), ""
        if holds_people(column) or (position not in asked and may_hold_people(column)):
            why = PEOPLE if holds_people(column) else f"{PEOPLE}. If not, use [[categorical]]"
        elif says(name, "sale", "price") and position not in asked | shared:
            why = "it tells of a sale, and may give its price away"
        if why:
            notes.append(Note(f"Left out the roll's {quote(name)}: {why}.", Concern.NONE))
        else:
            usable.append(column)
    return usable


def _profiles(table: Table, spec: Spec) -> list[Column]:
    unused = table.match([spec.target, *spec.ignore]).values()
    return [Column(n, table.columns[p]) for p, n in enumerate(table.names) if p not in unused]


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


def _identifiers(table: Table, name: str | None, file: str) -> list[str]:
    """Each row's identifier, or InputError if a spreadsheet has cut some short."""
    texts = ["" if is_blank(text) else text for text in identifiers_in(table, name)]
    if (
        name
        and (row := next((r for r, t in enumerate(texts) if _SHORTENED.fullmatch(t)), None))
        is not None
    ):
        raise InputError(
            f"In the {file}, {table.line(row)}, column {quote(name)}: {quote(texts[row])} has lost "
            "its last digits in a spreadsheet. Export the column again, as text."
        )
    return texts or [""] * len(table)


def _addresses(table: Table, names: Sequence[str]) -> list[str]:
    return addresses_in(table, names) or [""] * len(table)


def _distinct_properties(
    roll: Table, ids: Sequence[str], addresses: Sequence[str], notes: list[Note]
) -> list[int]:
    """The rows to keep: those that name a property and repeat no other."""
    keys = text_keys(ids)
    unnamed = np.flatnonzero(keys == NO_KEY).tolist()
    keys[unnamed] = address_keys([addresses[row] for row in unnamed])
    nameless = [row for row in unnamed if keys[row] == NO_KEY and row not in roll.row_errors]
    keys[[*roll.row_errors, *(totals := totals_rows(roll))]] = NO_KEY
    keys[repeats := _repeats(roll, keys, ids)] = NO_KEY
    for rows, why in (
        (list(roll.row_errors), Reason.UNREADABLE_ROW),
        (totals, Reason.TOTALS),
        (nameless, "neither an identifier nor an address"),
        (repeats, Reason.REPEAT),
    ):
        if rows:
            lines = join_truncated(map(roll.line, rows), 3, "; ")
            text = f"Left out {format_rows(len(rows))} of the roll with {why}: {lines}."
            notes.append(Note(text, Concern.of_share(len(rows) / len(roll))))
    if not keys.any():
        raise InputError("No row of the roll has an identifier or an address.")
    return np.flatnonzero(keys != NO_KEY).tolist()


def _repeats(roll: Table, keys: Ints, ids: Sequence[str]) -> list[int]:
    """The rows with an earlier row's key and cells. InputError if an identifier's rows differ."""
    if not (rows := np.flatnonzero(~is_unique(keys) & (keys != NO_KEY)).tolist()):
        return []
    columns = zip(roll.names, (list(map(text_of, cells)) for cells in roll.columns), strict=True)
    compared = {name: texts for name, texts in columns if not is_row_number(texts)}
    firsts, repeats, conflicts = dict[int, int](), list[int](), list[str]()
    for row in rows:
        first = firsts.setdefault(keys[row], row)
        differing = [n for n, t in compared.items() if level_key(t[first]) != level_key(t[row])]
        if differing and ids[row]:
            spelled = " or ".join(map(quote, dict.fromkeys([ids[first], ids[row]])))
            lines = f"{roll.line(first)} and {roll.line(row)}"
            conflicts.append(f"{spelled}, on {lines}, which differ in {quote(differing[0])}")
        elif not differing and row != first:
            repeats.append(row)
    if conflicts:
        listed = join_truncated(conflicts, 3, "; ")
        raise InputError(
            f"The roll repeats an identifier: {listed}. Give each property one row, and an "
            "identifier that differs from the others in more than leading zeros."
        )
    return repeats


def _mismatch(rows: Ints, of_sales: Sequence[str], of_roll: Sequence[str]) -> str:
    sold, listed = (
        quote(" ".join(text.split())) for text in (of_sales[int(rows.argmin())], of_roll[0])
    )
    return (
        f"Only {(rows >= 0).sum():,} of {len(rows):,} sales match a property of the roll. The "
        f"sales have {sold}, and the roll has {listed}. Spell them alike, or see [[id]]."
    )
