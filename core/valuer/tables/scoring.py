"""Scores a table: its own columns as typed, then the results. A bad row does not stop the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from valuer.arrays import Ints
from valuer.errors import InputError, Problem, nearest_name, quote
from valuer.model.cautions import Caution, unknown_field
from valuer.options import Options
from valuer.predictor import Outcome, Predictor
from valuer.schema import Convention, Schema
from valuer.tables.cells import Cell
from valuer.tables.columns import input_names, is_text
from valuer.tables.conventions import open_question
from valuer.tables.table import ReadOptions, Table, name_key
from valuer.tables.values import Values, field_conventions, read_values, require_columns

MOST_GUESSES = 50  # Other columns that are compared with an absent field, which is slow.


@dataclass(frozen=True)
class Job:
    """A run of rows, with all that is needed to score it elsewhere."""

    table: Table
    options: Options
    reading: ReadOptions
    conventions: Mapping[str, Convention]
    doubts: Mapping[str, str]  # By field whose first rows were ambiguous, the advice for it.
    misnamed: Sequence[Caution]


@dataclass(frozen=True)
class Scored:
    """A job's result columns by name, with what monitoring counts of them."""

    columns: dict[str, list[Cell]]
    errors: dict[int, str]
    codes: list[str]
    bins: Ints


def jobs(
    chunks: Iterable[Table], schema: Schema, options: Options, reading: ReadOptions
) -> Iterator[Job]:
    """The jobs of one file. Its first rows settle conventions that later ones may leave open."""
    if options.detailed:
        asked = "explain" if options.explain else "comparables"
        message = f"A table has no column for {asked}: send those rows as JSON, or as dicts"
        raise InputError([Problem(("query", asked), message, "value_error")])
    rest = iter(chunks)
    first = next(rest)
    positions = require_columns(first, schema, allow_missing=options.allow_missing)
    conventions = field_conventions(first, schema, reading)
    doubts = {
        field.name: advice
        for field in schema.fields
        if field.name in positions
        and (advice := open_question(first.columns[positions[field.name]], field.kind))
    }
    misnamed = list(_misnamed(first, schema, positions))
    for table in chain([first], rest):
        yield Job(table, options, reading, conventions, doubts, misnamed)


def _misnamed(table: Table, schema: Schema, positions: Mapping[str, int]) -> Iterator[Caution]:
    """Other columns pass in silence, but not one that seems meant for a field that is absent."""
    used = {*positions.values(), table.find(schema.target.name)}
    spare = [name for position, name in enumerate(table.names) if position not in used]
    dated = [name for name in spare if "date" in name_key(name).split("_")]
    for field in (field for field in schema.fields if field.name not in positions):
        if meant := nearest_name(field.name, spare[:MOST_GUESSES]):
            yield unknown_field(meant, field.name)
        elif dated and field.name == schema.date:
            yield unknown_field(dated[0], field.name)


def score(predictor: Predictor, job: Job) -> Scored:
    read = read_job(predictor.schema, job)
    return write_up(predictor, job, read, predictor.score(read.usable, job.options.level))


def read_job(schema: Schema, job: Job) -> Values:
    conventions = field_conventions(job.table, schema, job.reading, job.conventions)
    for name, advice in job.doubts.items():
        if conventions[name] != job.conventions[name]:
            raise InputError(
                f"Column {quote(name)} can be read in two ways at first, and from about line "
                f"{job.table.lines[0]} on it shows that the way taken was wrong. {advice}"
            )
    return read_values(job.table, schema, conventions, allow_missing=job.options.allow_missing)


def write_up(predictor: Predictor, job: Job, read: Values, outcome: Outcome) -> Scored:
    """`outcome` is that of the usable rows."""
    table, good, profile = job.table, read.good, predictor.artifact.profile
    for row in range(len(good) if job.misnamed else 0):
        outcome.cautions.setdefault(row, []).extend(job.misnamed)
    columns = _result_columns(predictor, outcome, job.options)
    if read.errors:
        columns = {name: _spread(cells, good, len(table)) for name, cells in columns.items()}
    columns["error"] = _spread(list(read.errors.values()), list(read.errors), len(table))
    return Scored(columns, read.errors, outcome.codes, profile.bins(read.usable, outcome.numbers))


def join(table: Table, scored: Scored) -> Table:
    """The table with its results beside it."""
    types = [None if is_text(name, scored.columns) else float for name in scored.columns]
    return replace(
        table,
        names=(*input_names(table.names, scored.columns), *scored.columns),
        columns=[*table.columns, *scored.columns.values()],
        arrow_types=(*(table.arrow_types or [None] * len(table.names)), *types),
    )


def _result_columns(
    predictor: Predictor, outcome: Outcome, options: Options
) -> dict[str, list[Cell]]:
    numbers, count = outcome.numbers.T.tolist(), len(outcome.numbers)
    if predictor.labels:
        labels = [predictor.choose(row, options.threshold) for row in outcome.numbers.tolist()]
        names = [f"probability_{label}" for label in predictor.labels]
        columns = {"prediction": labels, **dict(zip(names, numbers, strict=True))}
    else:
        bounds = numbers[1:] or [[None] * count] * 2
        columns = {"prediction": numbers[0], "low": bounds[0], "high": bounds[1]}
    warnings = [
        " | ".join([f"{caution['code']}: {caution['message']}" for caution in cautions])
        for cautions in outcome.cautions.values()
    ]
    return {**columns, "warnings": _spread(warnings, list(outcome.cautions), count)}


def _spread(cells: list[Cell], rows: Iterable[int], count: int) -> list[Cell]:
    """A column of `count` cells that holds these at `rows`, and None elsewhere."""
    column: list[Cell] = [None] * count
    for row, cell in zip(rows, cells, strict=True):
        column[row] = cell
    return column
