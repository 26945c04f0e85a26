"""Reads a sheet of a workbook."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import BinaryIO
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook
from xlsxwriter.utility import xl_cell_to_rowcol

from valuer.base.text import join_truncated, quote
from valuer.errors import InputError, LimitError
from valuer.tables.layout import HEAD_ROWS, Record, find_header, iter_chunks
from valuer.tables.table import Expected, ReadOptions, Table

# The reader holds a sheet's whole rectangle, empty cells and all.
MAX_CELLS = 50_000_000
MAX_EMPTY_CELLS = 2_000_000  # Beyond one for every byte of the sheet.
MAX_SCANNED_BYTES = 32 << 20  # Of a larger sheet, the size that it states is believed.

_LAST_CELL = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3}\d{1,7})"')

_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d')
_ROW = re.compile(rb' r="[A-Z]{0,3}(\d{1,7})"')
_ERROR_CELL = re.compile(
    rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>/]*>(?:<f[^v]*?|<f.*?</f>)?<v>([^<]*)</v>'
)
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ElementTree.ParseError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_workbook(
    file: BinaryIO, expected: Expected, options: ReadOptions, max_bytes: int | None
) -> Iterator[Table]:
    """The chunks of one sheet of a workbook."""
    try:
        if zipped := zipfile.is_zipfile(file):
            _check_size(file, max_bytes)
        file.seek(0)
        sheet = _choose(CalamineWorkbook.from_filelike(file), expected.names, options.sheet)
        errors = _error_cells(file, sheet.name) if zipped else {}
    except _DAMAGE as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again.") from None
    records = _with_errors(sheet, errors) if errors else _records(sheet)
    head = list(islice(records, HEAD_ROWS))
    yield from iter_chunks(head, records, expected, options, None)


def _check_size(file: BinaryIO, max_bytes: int | None) -> None:
    with zipfile.ZipFile(file) as archive:
        if max_bytes and sum(part.file_size for part in archive.infolist()) > max_bytes:
            raise LimitError(f"A posted workbook holds at most {max_bytes:,} bytes unpacked.")
        for part in (part for part in archive.infolist() if "sheets/" in part.filename):
            with archive.open(part) as opened:
                xml = opened.read(MAX_SCANNED_BYTES if part.file_size < MAX_SCANNED_BYTES else 4096)
            letters = max(set(_COLUMN.findall(xml)), key=lambda c: (len(c), c), default=b"A")
            corner = letters.decode() + str(max(map(int, set(_ROW.findall(xml))), default=1))
            if len(xml) < part.file_size and (stated := _LAST_CELL.search(xml)):
                corner = stated[1].decode()
            row, column = xl_cell_to_rowcol(corner)
            if row * column > min(MAX_EMPTY_CELLS + part.file_size, MAX_CELLS):
                raise LimitError(
                    f"A sheet spans too many cells: one reaches {corner}. "
                    "Clear any stray cell there, or save the sheet as CSV."
                )


def _error_cells(file: BinaryIO, sheet: str) -> dict[int, dict[int, str]]:
    """By row and column, the cells such as #N/A, which calamine gives as empty."""
    with zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        sheets, links = (
            ElementTree.fromstring(archive.read(f"xl/{name}"))
            for name in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        ids = {v for s in sheets.iter() if s.get("name") == sheet for v in s.attrib.values()}
        target = next((link.get("Target", "") for link in links if link.get("Id") in ids), "")
        xml = archive.read(f"xl/{target.removeprefix('/xl/')}")
    by_row = defaultdict[int, dict[int, str]](dict)
    for cell, text in _ERROR_CELL.findall(xml) if b' t="e"' in xml else ():
        row, column = xl_cell_to_rowcol(cell.decode())
        by_row[row][column] = text.decode()
    return by_row


def _with_errors(sheet: CalamineSheet, errors: Mapping[int, Mapping[int, str]]) -> Iterator[Record]:
    first_column = sheet.start[1] if sheet.start else 0
    for line, cells in _records(sheet):
        on_line = errors.get(line - 1, {})
        yield line, [on_line.get(column, cell) for column, cell in enumerate(cells, first_column)]


def _choose(book: CalamineWorkbook, expected: Collection[str], wanted: str | None) -> CalamineSheet:
    """The sheet asked for, else the one whose header has the most of the expected names."""
    names = [n for n in book.sheet_names if wanted is None or n.casefold() == wanted.casefold()]
    if not names:
        known = join_truncated(map(quote, book.sheet_names))
        raise InputError(f"No sheet is named {quote(wanted)}. The sheets are {known}.")
    sheets = [book.get_sheet_by_name(name) for name in names]
    headers = [find_header(list(islice(_records(s), HEAD_ROWS)), expected) for s in sheets]
    ranks = [(header.matches, header.filled > 1) for header in headers]
    best = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1 and max(ranks)[0]:
        rivals = join_truncated(quote(sheet.name) for sheet in best)
        raise InputError(f"Several sheets hold such a table: {rivals}. Name one with [[sheet]].")
    return best[0]


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    return enumerate(sheet.iter_rows() if sheet.start else (), 1)
