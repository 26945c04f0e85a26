"""Scores a table: its own columns as typed, then the results. A bad row does not stop the rest."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, pairwise
from typing import Any

import numpy as np
from pydantic_core import to_json

from valuer.base.text import nearest_name
from valuer.inference.predictor import Predictor
from valuer.inference.resolve import Resolver
from valuer.inference.table_inputs import FieldColumns, TableInputs, read_inputs, require_columns
from valuer.inference.warnings import WarningDict, unknown_field
from valuer.revaluation.book import Book
from valuer.revaluation.rows import BookRows, added_columns, read_rows, without_totals
from valuer.schemas.fields import ColumnFormat, Field, Schema
from valuer.schemas.options import Options
from valuer.schemas.outputs import dtype_of, position_of
from valuer.tables.cells import Cell
from valuer.tables.columns import earlier_results, joined_names
from valuer.tables.conventions import Votes, column_votes
from valuer.tables.table import ReadOptions, Table, name_key

MAX_GUESSES = 50  # Other columns that are compared with an absent field, which is slow.

Chunks = Callable[[], Iterable[Table]]  # Reads a file from its start, each time that it is called.


@dataclass(frozen=True)
class ChunkTask:
    """A chunk of rows, with all that is needed to score it elsewhere."""

    table: Table
    options: Options
    formats: Mapping[str, ColumnFormat]
    misnamed: Sequence[WarningDict]
    book: Book | None  # For a revaluation.
    is_last: bool  # Of its file.


@dataclass(frozen=True)
class ScoredChunk:
    """A chunk's result columns by name, in their order, and the errors of its bad rows."""

    columns: dict[str, list[Cell]]
    errors: dict[int, str]
    undated: int  # Rows that were valued at the last date in training, for want of their own.
    book_rows: BookRows | None = None


def chunk_tasks(
    chunks: Chunks,
    schema: Schema,
    options: Options,
    reading: ReadOptions,
    resolver: Resolver | None = None,
    book: Book | None = None,
) -> Iterator[ChunkTask]:
    """One file's tasks. A column has one format, however long the file is.

    The first chunk settles most. If it leaves a column in doubt, the whole file is read for votes.
    With a `resolver`, a file that names its properties needs no column for their fields.
    """
    rest = iter(chunks())
    first = next(rest)
    dated = first.with_derived(schema)
    require_columns(dated, schema, resolver, allow_missing=options.allow_missing)
    # With `as_of` the date column is not read, so it cannot be ambiguous or wrong.
    unread = schema.date if options.as_of else None
    columns = FieldColumns(dated, schema, unread, book.amounts if book else ())
    votes, misnamed = columns.votes(dated), list(_misnamed(dated, schema, unread))
    open_columns = {
        position: field
        for position, field in columns.fields.items()
        if position < len(first.names) and (its_votes := votes.get((field.kind, position)))
        if its_votes.shown is None or its_votes.ambiguous
    }
    formats = None
    for table, following in pairwise(chain([first], rest, [None])):
        assert table is not None
        if any(_has_marks(table.columns[p], field) for p, field in open_columns.items()):
            whole = (chunk.with_derived(schema) for chunk in chunks())
            votes, open_columns, formats = reduce(_added, map(columns.votes, whole)), {}, None
        formats = formats or columns.formats(table, reading, votes)
        yield ChunkTask(table, options, formats, misnamed, book, following is None)


def _has_marks(cells: Sequence[Cell], field: Field) -> bool:
    """Whether the reading of some cell depends on the column's format."""
    votes = column_votes(cells, field.kind, field.words is not None)
    return bool(votes.tally or votes.doubtful)


def _added(one: Votes, other: Votes) -> Votes:
    return {key: votes + other[key] for key, votes in one.items()}


def _misnamed(table: Table, schema: Schema, unread: str | None) -> Iterator[WarningDict]:
    """Other columns pass in silence, but not one that seems meant for a field that is absent."""
    positions = table.match(list(schema.positions))
    used = {*positions.values(), *map(table.find, [schema.target.name, *schema.naming_columns])}
    spare = [name for position, name in enumerate(table.names) if position not in used]
    dated = [name for name in spare if "date" in name_key(name).split("_")]
    for field in (field for field in schema.fields if field.name not in (*positions, unread)):
        if meant := nearest_name(field.name, spare[:MAX_GUESSES]):
            yield unknown_field(meant, field.name)
        elif dated and field.name == schema.date:
            yield unknown_field(dated[0], field.name)


def read_chunk(schema: Schema, task: ChunkTask, resolver: Resolver | None = None) -> TableInputs:
    """A chunk's good rows as inputs, and the errors of the others."""
    table = task.table.with_derived(schema)
    table = without_totals(task.book, table, task.is_last) if task.book else table
    read = read_inputs(table, schema, task.formats, task.options, resolver)
    for row in range(len(read.good) if task.misnamed else 0):
        read.inputs.warnings.setdefault(row, []).extend(task.misnamed)
    return read


def score(predictor: Predictor, task: ChunkTask) -> ScoredChunk:
    """Read and predict one chunk."""
    read = read_chunk(predictor.schema, task, predictor.resolver)
    batch = predictor.predict_arrays(read.inputs, task.options)
    return format_results(predictor.schema, task, read, predictor.columns(batch, task.options))


def format_results(
    schema: Schema, task: ChunkTask, read: TableInputs, columns: dict[str, list[Any]]
) -> ScoredChunk:
    """Spread `columns`, the results of the good rows, over all of a chunk's rows."""
    count = len(task.table)
    for name, cells in columns.items():
        if dtype_of(name, columns) == "json":
            columns[name] = [to_json(cell).decode() for cell in cells]
    if read.errors:
        columns = {name: spread(cells, read.good, count) for name, cells in columns.items()}
    columns["error"] = spread(list(read.errors.values()), read.errors, count)
    position = None if task.options.as_of else schema.date_position
    undated = 0 if position is None else int(np.isnan(read.inputs.values[:, position]).sum())
    columns = dict(sorted(columns.items(), key=lambda c: position_of(c[0])))
    if not task.book:
        return ScoredChunk(columns, read.errors, undated)
    rows = read_rows(task.book, task.table, task.formats, read, columns)
    return ScoredChunk(columns | added_columns(task.book, rows), read.errors, undated, rows)


def dates_note(dates: Collection[str]) -> list[str]:
    """A note if a table's rows were valued at several dates, as a book's purchases would be."""
    if len(dates) < 2:
        return []
    return [
        f"Each row was valued at its own date: {len(dates):,} different dates, from {min(dates)} "
        f"to {max(dates)}. To value all at one date, give [[as_of]]."
    ]


def join(table: Table, results: Mapping[str, list[Cell]], book: Book | None = None) -> Table:
    """The table with its results beside it, in place of any earlier ones that no `book` reads."""
    table = table.without(earlier_results(table.names, book.columns if book else ()))
    inputs, names = joined_names(table.names, results)
    plain = {"number": float, "integer": int}
    types = [str if name == "reference" else plain.get(dtype_of(name, results)) for name in results]
    return replace(
        table,
        names=(*inputs, *names),
        columns=[*table.columns, *results.values()],
        arrow_types=(*(table.arrow_types or [None] * len(table.names)), *types),
    )


def spread(cells: Sequence[Cell], rows: Iterable[int], count: int) -> list[Cell]:
    """A column of `count` cells that holds these at `rows`, and None elsewhere."""
    column: list[Cell] = [None] * count
    for row, cell in zip(rows, cells, strict=True):
        column[row] = cell
    return column
