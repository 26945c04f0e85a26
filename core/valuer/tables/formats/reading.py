"""Opens a table in whichever format its first bytes show."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from valuer.errors import InputError
from valuer.tables.formats.delimited import read_delimited
from valuer.tables.table import Expected, ReadOptions, Table, concatenated

_WORKBOOKS, _PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1"


def format_of(file: BinaryIO) -> Literal["csv", "xlsx", "parquet"]:
    """The last two are compressed, and may hold far more than their size shows."""
    magic = _magic(file)
    return "xlsx" if magic in _WORKBOOKS else "parquet" if magic == _PARQUET else "csv"


def read_chunks(
    file: BinaryIO, expected: Expected, options: ReadOptions, max_bytes: int | None = None
) -> Iterator[Table]:
    """A table's rows, a chunk at a time. `max_bytes` bounds what a compressed format may unpack
    to."""
    if not file.seekable():
        raise InputError("A table cannot be read from a pipe. Save it as a file first.")
    kind = format_of(file)
    if kind == "xlsx":
        from valuer.tables.formats.workbook import read_workbook

        return read_workbook(file, expected, options, max_bytes)
    if kind == "parquet":
        from valuer.tables.formats.parquet import read_parquet

        return read_parquet(file, max_bytes)
    if _magic(file).startswith(b"\x1f\x8b"):
        raise InputError("The file is compressed with gzip. Unpack it first.")
    return read_delimited(file, expected, options)


def read_table(path: Path, expected: Expected, options: ReadOptions) -> Table:
    """A whole file at once."""
    with path.open("rb") as file:
        return concatenated(list(read_chunks(file, expected, options)))


def _magic(file: BinaryIO) -> bytes:
    magic = file.read(4)
    file.seek(0)
    return magic
