"""Handles a posted table. The table readers are imported on first use, to keep a worker small."""

import base64
import io
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from valuer.base.processes import memory_cap
from valuer.base.text import spell_options
from valuer.batch.scoring import (
    ScoredChunk,
    chunk_tasks,
    dates_note,
    format_results,
    join,
    read_chunk,
)
from valuer.errors import InputError, LimitError
from valuer.inference.predictor import Predictor
from valuer.inference.table_inputs import TableInputs, identifiers_in
from valuer.inference.warnings import Warnings, warning
from valuer.pages.blocks import Section
from valuer.revaluation.book import at_one_date, open_book
from valuer.revaluation.totals import Totals
from valuer.schemas.fields import Schema
from valuer.schemas.options import MAX_REFERENCE_LENGTH, reference_from
from valuer.schemas.outputs import WarningCode, follows_error
from valuer.tables.table import Expected, ReadOptions, Table, name_key
from valuer_service.prediction.messages import (
    CSV,
    JSON,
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
MAX_LISTED_ERRORS, MAX_LISTED_WARNINGS = 200, 20  # The latter for each code.
# The first release's Client puts this column first, and takes every result after `prediction` for a
# number. So it gets only the columns that it knows.
FIRST_CLIENT_COLUMN = "(line)"
MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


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


class FileSummary(BaseModel):
    """A scored file in the format that it came in, as base64, and what became of its rows."""

    format: Literal["csv", "xlsx", "parquet"] = Field(description="That of the file sent.")
    media_type: str = Field(description="The format's media type.")
    content: str = Field(description="The file with the results beside its own columns.")
    rows: int = Field(description="How many rows the file has.")
    scored: int = Field(description="How many of them were answered.")
    undated: int = Field(description="How many had no date, and took the model's latest.")
    total: float | None = Field(description="The sum of a regression's estimates.")
    counts: dict[str, int] = Field(description="The rows of each grade, or predicted class.")
    errors: list[str] = Field(description="Why the first of the failed rows failed.")
    notes: list[str] = Field(description="Remarks on the file as a whole.")
    warned: int = Field(description="How many rows drew a warning.")
    warning_counts: dict[str, int] = Field(description="The rows that drew each code.")
    warnings: list[str] = Field(description="The first few of each code, each with its line.")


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


def _as_csv(upload: ScoredUpload) -> PredictResponse:
    from valuer.tables.formats.writing import csv_text

    return PredictResponse(
        b"".join(text.encode(errors="replace") for text in csv_text(upload.tables)), CSV
    )


def _as_summary(upload: ScoredUpload) -> PredictResponse:
    return PredictResponse(file_summary(upload).model_dump_json().encode(), JSON)


def file_summary(
    upload: ScoredUpload, sheet: Callable[[], Sequence[Section]] | None = None
) -> FileSummary:
    """The scored file, and what became of its rows. A workbook gets any summary `sheet`."""
    from valuer.tables.formats.writing import csv_text, write_table

    tables, scored = upload.tables, upload.scored
    if upload.format == "csv":  # Excel needs the byte order mark to know UTF-8.
        content = "".join(csv_text(tables, (tables[0].separator or "").strip(" ") or ",")).encode(
            "utf-8-sig", "replace"
        )
    else:
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder, f"valued.{upload.format}"), tables, sheet)
            content = path.read_bytes()

    def filled(name: str) -> list[Any]:
        return [
            cell for chunk in scored for cell in chunk.columns.get(name, ()) if cell is not None
        ]

    is_price, errors = "low" in scored[0].columns, filled("error")
    notes = *tables[0].encoding_notes, *dates_note(set(filled("as_of")))
    return FileSummary(
        format=upload.format,
        media_type=MEDIA_TYPES[upload.format],
        content=base64.b64encode(content).decode(),
        rows=sum(map(len, tables)),
        scored=len(filled("prediction")),
        undated=sum(chunk.undated for chunk in scored),
        total=sum(filled("prediction")) if is_price else None,
        counts=Counter(filled("grade" if is_price else "prediction")),
        errors=errors[:MAX_LISTED_ERRORS],
        notes=[spell_options(note, "query") for note in notes],
        **_warning_summary(upload),
    )


def _warning_summary(upload: ScoredUpload) -> dict[str, Any]:
    """The keys of `FileSummary` that tell of warnings. A common code cannot hide a rare one."""
    warned, counts, listed = 0, Counter[str](), list[str]()
    for table, by_row in zip(upload.tables, upload.warnings, strict=True):
        warned += len(by_row)
        for row, drawn in by_row.items():
            counts.update({warning["code"] for warning in drawn})
            shown = (w["message"] for w in drawn if counts[w["code"]] <= MAX_LISTED_WARNINGS)
            listed += [f"{table.line(row)}: {message}" for message in shown]
    return {"warned": warned, "warning_counts": dict(counts.most_common()), "warnings": listed}


decode_table, decode_file = partial(decode_upload, _as_csv), partial(decode_upload, _as_summary)
