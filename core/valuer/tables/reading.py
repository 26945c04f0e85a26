"""Opens a table in whichever format its first bytes show."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from valuer.errors import InputError
from valuer.tables.delimited import read_delimited
from valuer.tables.table import ReadOptions, Table
from valuer.tables.workbook import read_workbook

_WORKBOOKS, _PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1"


def is_packed(file: BinaryIO) -> bool:
    """Whether a file may hold far more than its size shows."""
    return _magic(file) in (*_WORKBOOKS, _PARQUET)


def read_chunks(
    file: BinaryIO, expected: Collection[str], options: ReadOptions, most_bytes: int | None = None
) -> Iterator[Table]:
    """A table's rows, a run at a time. The `expected` names help to find its header, and
    `most_bytes` bounds what a packed format may unpack to."""
    if not file.seekable():
        raise InputError("A table cannot be read from a pipe. Save it as a file first.")
    magic = _magic(file)
    if magic in _WORKBOOKS:
        return read_workbook(file, expected, options, most_bytes)
    if magic == _PARQUET:
        from valuer.tables.parquet import read_parquet

        return read_parquet(file, most_bytes)
    if magic.startswith(b"\x1f\x8b"):
        raise InputError("The file is compressed with gzip. Unpack it first.")
    return read_delimited(file, expected, options)


def read_table(path: Path, expected: Collection[str], options: ReadOptions) -> Table:
    """A whole file at once."""
    with path.open("rb") as file:
        chunks = list(read_chunks(file, expected, options))
    lines: list[int] = []
    faults: dict[int, str] = {}
    for chunk in chunks:
        faults |= {len(lines) + row: fault for row, fault in chunk.faults.items()}
        lines += chunk.lines
    runs = zip(*(chunk.columns for chunk in chunks), strict=True)
    columns = [list(chain.from_iterable(run)) for run in runs]
    return replace(chunks[0], columns=columns, lines=lines, faults=faults)


def _magic(file: BinaryIO) -> bytes:
    magic = file.read(4)
    file.seek(0)
    return magic
