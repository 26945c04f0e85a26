"""Reads a sheet of a workbook."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from typing import BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook
from xlsxwriter.utility import xl_cell_to_rowcol

from valuer.errors import InputError, LimitError, listing, quote
from valuer.tables.layout import HEAD_ROWS, Record, find_header, gather
from valuer.tables.table import ReadOptions, Table

MOST_CELLS = 50_000_000  # The reader holds a sheet's whole rectangle, empty cells and all.

_LAST_CELL = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3}\d{1,7})"')
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_workbook(
    file: BinaryIO, expected: Collection[str], options: ReadOptions, most_bytes: int | None
) -> Iterator[Table]:
    try:
        if zipfile.is_zipfile(file):
            _check_size(file, most_bytes)
        file.seek(0)
        sheet = _choose(CalamineWorkbook.from_filelike(file), expected, options.sheet)
    except _DAMAGE as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again.") from None
    records = _records(sheet)
    head = list(islice(records, HEAD_ROWS))
    yield from gather(head, records, find_header(head, expected), None)


def _check_size(file: BinaryIO, most_bytes: int | None) -> None:
    with zipfile.ZipFile(file) as archive:
        if most_bytes and sum(part.file_size for part in archive.infolist()) > most_bytes:
            raise LimitError(f"A posted workbook holds at most {most_bytes:,} bytes unpacked.")
        for name in archive.namelist():
            with archive.open(name) as part:
                last = _LAST_CELL.search(part.read(4096))
            row, column = xl_cell_to_rowcol(last[1].decode()) if last else (0, 0)
            if last and row * column > MOST_CELLS:
                raise LimitError(
                    f"A sheet spans at most {MOST_CELLS:,} cells, and one reaches "
                    f"{last[1].decode()}. Clear any stray cell there, or save the sheet as CSV."
                )


def _choose(book: CalamineWorkbook, expected: Collection[str], wanted: str | None) -> CalamineSheet:
    """The sheet asked for, else the one whose header has the most of the expected names."""
    names = [n for n in book.sheet_names if wanted is None or n.casefold() == wanted.casefold()]
    if not names:
        known = listing(map(quote, book.sheet_names))
        raise InputError(f"No sheet is named {quote(wanted)}. The sheets are {known}.")
    sheets = [book.get_sheet_by_name(name) for name in names]
    headers = [find_header(list(islice(_records(s), HEAD_ROWS)), expected) for s in sheets]
    ranks = [(header.matches, header.filled > 1) for header in headers]
    best = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1 and max(ranks)[0]:
        rivals = listing(quote(sheet.name) for sheet in best)
        raise InputError(f"Several sheets hold such a table: {rivals}. Name one with --sheet.")
    return best[0]


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    return enumerate(sheet.iter_rows() if sheet.start else (), 1)
