"""Reads a posted table. The readers are imported on first use, to keep a worker small."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from valuer.base.processes import memory_cap
from valuer.batch.scoring import (
    ScoredChunk,
    chunk_tasks,
    format_results,
    join,
    read_chunk,
)
from valuer.errors import InputError, LimitError
from valuer.inference.predictor import Predictor
from valuer.inference.table_inputs import TableInputs, identifiers_in
from valuer.inference.warnings import Warnings, warning
from valuer.revaluation.book import at_one_date, open_book
from valuer.revaluation.totals import Totals
from valuer.schemas.fields import Schema
from valuer.schemas.options import MAX_REFERENCE_LENGTH, reference_from
from valuer.schemas.outputs import WarningCode, follows_error
from valuer.tables.table import Expected, ReadOptions, Table, name_key
from valuer_service.prediction.messages import (
    Decoded,
    PredictRequest,
    PredictResponse,
    check_size,
    is_small,
)
from valuer_service.prediction.score import Scored
from valuer_service.protocol.parsing import posted_file
from valuer_service.settings import Settings

CELL_BYTES = 8  # What a cell takes in memory, besides its text.
# The first release's Client puts this column first, and takes every result after `prediction` for a
# number. So it gets only the columns that it knows.
FIRST_CLIENT_COLUMN = "(line)"


class Upload(NamedTuple):
    chunks: list[Table]
    format: str
    reading: ReadOptions


class ScoredUpload(NamedTuple):
    """For each chunk: the table with its results, the results alone, and their warnings by row."""

    format: str
    tables: list[Table]
    scored: list[ScoredChunk]
    warnings: Iterable[Warnings]
    totals: Totals | None  # Of a revaluation.


def read_upload(predictor: Predictor, request: PredictRequest) -> Upload | None:
    """The whole table, so that one past a limit is refused before any of it is scored."""
    from valuer.tables.formats.reading import format_of, read_chunks

    content, charset = posted_file(request.body, request.content_type)
    file, reading, settings = io.BytesIO(content), request.query.reading, request.settings
    format = format_of(file)
    if request.inline:
        lines = content.splitlines() or [b""]
        widest = max(line.count(separator) for line in lines for separator in b",;\t|")
        if format != "csv" or not is_small(len(lines), widest + 1, request.query.options):
            return None
    if charset and not reading.encoding:
        reading = reading.checked(**reading.model_dump() | {"encoding": charset})
    if format == "parquet":  # Loading its library must not count against the cap.
        import_module("valuer.tables.formats.parquet")
    chunks = read_chunks(file, Expected.by(predictor.schema), reading, settings.max_unpacked_bytes)
    try:
        with nullcontext() if request.inline else memory_cap(settings.max_upload_memory):
            return Upload(list(_within_limits(chunks, request)), format, reading)
    except MemoryError:
        raise too_much_memory(settings) from None


def too_much_memory(settings: Settings) -> LimitError:
    """The error for a table that outgrew its memory while it was read."""
    return LimitError(
        f"Reading a posted table may take {settings.max_upload_memory:,} bytes of memory."
    )


def _within_limits(chunks: Iterable[Table], request: PredictRequest) -> Iterator[Table]:
    """Short rows are padded and repeated texts unpacked, so a small body may be a large table."""
    rows, size, settings = 0, 0, request.settings
    for chunk in chunks:
        rows += len(chunk)
        check_size(rows, settings, request.query.options, settings.max_table_rows)
        size += CELL_BYTES * len(chunk) * len(chunk.names)
        size += sum(len(cell) for cells in chunk.columns for cell in cells if type(cell) is str)
        if size > (most := settings.max_unpacked_bytes):
            raise LimitError(f"A posted table holds at most {most:,} bytes unpacked.")
        yield chunk


def decode_upload(
    respond: Callable[[ScoredUpload], PredictResponse],
    predictor: Predictor,
    request: PredictRequest,
) -> Decoded | None:
    """A posted table's rows. `respond` makes the answer once they are scored."""
    if not (upload := read_upload(predictor, request)):
        return None
    options, schema, book = request.query.options, predictor.schema, None
    if asked := request.query.book:
        options = at_one_date(predictor, options)
        book = open_book(predictor, options, asked, upload.chunks[0])
    tasks = chunk_tasks(
        lambda: upload.chunks, schema, options, upload.reading, predictor.resolver, book
    )
    chunks = [(task, read_chunk(schema, task, predictor.resolver)) for task in tasks]

    def encode(parts: list[Scored]) -> PredictResponse:
        pairs = zip(chunks, parts, strict=True)
        scored = [format_results(schema, *chunk, part.columns()) for chunk, part in pairs]
        is_old = upload.chunks[0].names[0] == FIRST_CLIENT_COLUMN
        names = [name for name in scored[0].columns if not (is_old and follows_error(name))]
        if not request.query.reference:  # The table's own references are in it already.
            names = [name for name in names if name != "reference"]
        tables = [
            join(table, {name: chunk.columns[name] for name in names})
            for table, chunk in zip(upload.chunks, scored, strict=True)
        ]
        warnings = (
            {int(read.good[row]): drawn for row, drawn in sorted(part.batch.warnings.items())}
            for (_, read), part in zip(chunks, parts, strict=True)
        )
        totals = Totals(book) if book else None
        for table, chunk in zip(upload.chunks, scored, strict=True):
            if totals and chunk.book_rows:
                totals.add(table, chunk.book_rows)
        return respond(ScoredUpload(upload.format, tables, scored, warnings, totals))

    parts = [(read.inputs, partial(_rows_of, task.table, read, schema)) for task, read in chunks]
    logged = chunks if request.settings.database else []
    references = [_references(task.table, read, schema) for task, read in logged]
    return Decoded(parts, options, encode, references)


def _references(table: Table, read: TableInputs, schema: Schema) -> list[str | None]:
    """The good rows' own references. One that the log cannot keep draws a warning."""
    is_field = "reference" in map(name_key, schema.positions)
    texts = () if is_field else identifiers_in(table, "reference")
    references: list[str | None] = []
    for slot, row in enumerate(read.good.tolist() if texts else ()):
        try:
            references.append(reference_from({"reference": texts[row]}))
        except InputError:
            references.append(None)
            message = (
                f"The reference was ignored: give up to {MAX_REFERENCE_LENGTH} plain characters."
            )
            drawn = warning(WarningCode.UNKNOWN_FIELD, "reference", message)
            read.inputs.warnings.setdefault(slot, []).append(drawn)
    return references


def _rows_of(table: Table, read: TableInputs, schema: Schema) -> list[dict[str, Any]]:
    """The good rows as JSON would give them: numbers and dates as they were read."""
    columns: dict[str, Sequence[Any]] = {}
    for name in schema.naming_columns:
        if texts := identifiers_in(table, name):
            columns[name] = [texts[row] for row in read.good.tolist()]
    for field, values in zip(schema.fields, read.inputs.values.T, strict=True):
        if field.kind == "category" and (texts := identifiers_in(table, field.name)):
            columns[field.name] = [texts[row] or None for row in read.good.tolist()]
        else:
            columns[field.name] = list(map(field.decode, values.tolist()))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
