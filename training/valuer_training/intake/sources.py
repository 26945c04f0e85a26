"""Reads what a user trains on as one table: a DataFrame, files or folders."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from valuer.errors import InputError, NoRowsError
from valuer.schemas.fields import Field, Kind
from valuer.tables.cells import Cell
from valuer.tables.conventions import Votes, collect_votes, infer_formats
from valuer.tables.dates import read_dates
from valuer.tables.formats.parts import parts_of, with_partition
from valuer.tables.formats.reading import read_table
from valuer.tables.frames import frame_table, is_frame
from valuer.tables.numbers import read_numbers
from valuer.tables.table import Expected, ReadOptions, Table, loose_key
from valuer_training.intake.rules import Column

ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx")


def read_sources(sources: Any, expected: Expected, options: ReadOptions) -> Table:
    """`sources` is a DataFrame, a path, or a list of paths."""
    if is_frame(sources):
        if sources.empty:
            raise NoRowsError("The DataFrame has no rows.")
        return frame_table(sources)
    given = sources if isinstance(sources, list | tuple) else [sources]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise InputError(
            f"Give a DataFrame, a path or a list of paths, not {type(sources).__name__}."
        )
    parts = [(part, source) for source in map(Path, given) for part in parts_of(source, ENDINGS)]
    tables = []
    for part, source in parts:
        try:
            tables.append(
                (part.name, with_partition(read_table(part, expected, options), part, source))
            )
        except InputError as error:
            if len(parts) == 1:
                raise
            if not isinstance(error, NoRowsError):
                raise InputError(f"{part.name}: {error.template}") from None
    if not tables:
        raise NoRowsError("None of the files has a row.")
    return tables[0][1] if len(parts) == 1 else joined(tables, options)


def joined(tables: Sequence[tuple[str, Table]], options: ReadOptions) -> Table:
    """Named tables as one. Columns are matched by name, and are blank where a table lacks them."""
    labels, parts = zip(*tables, strict=True)
    tables = list(zip(labels, _in_one_format(list(parts), options), strict=True))
    names = {loose_key(name): name for _, table in reversed(tables) for name in table.names}
    columns: dict[str, list[Cell]] = {loose_key(n): [] for _, table in tables for n in table.names}
    lines, files, row_errors = list[int](), list[str](), dict[int, str]()
    for file, table in tables:
        by_key = dict(zip(map(loose_key, table.names), table.columns, strict=True))
        for key, cells in columns.items():
            cells += by_key.get(key, [None] * len(table))
        row_errors |= {len(lines) + row: f"{file}, {why}" for row, why in table.row_errors.items()}
        lines += table.lines
        files += table.files or [file] * len(table)
    separators = {table.separator for _, table in tables} - {None}
    return Table(
        tuple(names[key] for key in columns), list(columns.values()), lines, row_errors,
        separators.pop() if len(separators) == 1 else None, (),
        next(filter(None, (table.guessed_encoding for _, table in tables)), None), files,
    )  # fmt: skip


def _in_one_format(tables: list[Table], options: ReadOptions) -> list[Table]:
    """If the files spell numbers or dates in different ways, read each file's cells by its own."""
    for kind in ("number", "date"):
        votes = [_votes(table, kind) for table in tables]
        if len({tally.shown for file_votes in votes for tally in file_votes.values()} - {None}) > 1:
            pairs = zip(tables, votes, strict=True)
            tables = [_typed(table, kind, file_votes, options) for table, file_votes in pairs]
    return tables


def typed_rows(table: Table, rows: Sequence[int], options: ReadOptions) -> Table:
    """Some rows, with numbers and dates read as the whole table spells them."""
    taken = table.take(rows)
    for kind in ("number", "date"):
        taken = _typed(taken, kind, _votes(table, kind), options)
    return taken


def _votes(table: Table, kind: Kind) -> Votes:
    return collect_votes(table, dict.fromkeys(range(len(table.names)), kind))


def _typed(table: Table, kind: Kind, votes: Votes, options: ReadOptions) -> Table:
    """The table with each cell whose reading depends on its format made a number or a date."""
    kinds = {
        position: kind
        for (_, position), tally in votes.items()
        if tally.tally or tally.doubtful
        if Column(table.names[position], table.columns[position]).kind.role == kind
    }
    columns = list(table.columns)
    for position, column_format in infer_formats(table, kinds, {}, options, votes).items():
        cells = columns[position]
        is_number = kind == "number"
        decimal, day_first = column_format.decimal, column_format.day_first
        read = read_numbers(cells, decimal) if is_number else read_dates(cells, day_first)
        decode = Field(name="", kind=kind).decode
        columns[position] = [
            c if v != v else decode(v) for c, v in zip(cells, read.values.tolist(), strict=True)
        ]
    return replace(table, columns=columns)
