"""Reads CSV and its kin, whatever their separator."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

from valuer.errors import InputError
from valuer.tables.layout import HEAD_ROWS, Record, find_header, iter_chunks
from valuer.tables.numbers import parse_candidates
from valuer.tables.table import Expected, ReadOptions, Table

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 1 << 20
MIN_SPACED_NUMBERS = 2  # In a row. A list of addresses has spaces too.

_MARKUP = {
    "JSON or GeoJSON": re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:|\s*\[\s*\['),
    "HTML or XML": re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE),
}
_NAMES_ROWS = re.compile(r"(id|no|nr|number|key|address)$", re.IGNORECASE)
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_delimited(file: BinaryIO, expected: Expected, options: ReadOptions) -> Iterator[Table]:
    """The chunks of a CSV file, or of one with another separator."""
    encoding = options.encoding or _encoding(file, expected.encoding)
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        first = [text.readline().removeprefix("\ufeff"), *islice(text, HEAD_ROWS)]
        if "\0" in first[0]:
            raise UnicodeError
        _refuse_markup("".join(first[:5])[:1_000])
        separators = SEPARATORS
        if declared := _DECLARED.fullmatch(first[0].rstrip("\r\n")):
            separators, first[0] = declared[1], "\n"
        separator = max(separators, key=lambda s: find_header(_sample(first, s), expected.names))
        if not declared and _is_spaced(first, separator):
            separator = " "
        spaced = separator == " " or any(f'{separator} "' in line for line in first)
        records = _records(chain(first, text), separator, spaced=spaced)
        head = list(islice(records, HEAD_ROWS))
        # A comma inside each row's price also makes one cell more, but R quotes its header.
        if (separator in "\t " or first[0].startswith('"')) and _has_row_names(head):
            head[0] = head[0][0], ["", *head[0][1]]
        known = options.encoding or encoding.startswith("utf") or encoding == expected.encoding
        guessed = None if known else encoding
        for table in iter_chunks(head, records, expected, options, separator):
            yield replace(table, guessed_encoding=guessed)
    except UnicodeError:
        raise InputError(
            f"The file is not a workbook, Parquet, or text in {encoding}. "
            "If it is text, name its encoding, as in [[encoding=cp1252]]."
        ) from None
    finally:
        if not file.closed:
            text.detach()


def _refuse_markup(start: str) -> None:
    for name, pattern in _MARKUP.items():
        if pattern.match(start):
            raise InputError(
                f"The file is {name}, but a table must be CSV, TSV, xlsx or Parquet. Export its "
                "records as one of those, with a row for each."
            )


def _is_spaced(lines: list[str], separator: str) -> bool:
    """Whether the likeliest separator leaves the first line whole, and spaces make a table."""
    if separator in lines[0] or len(rows := [c for _, c in _sample(lines, " ") if c]) < 3:
        return False
    widths = {len(cells) for cells in rows[1:]}
    has_numbers = sum(map(bool, map(parse_candidates, rows[1][1:]))) >= MIN_SPACED_NUMBERS
    return has_numbers and widths in ({len(rows[0])}, {len(rows[0]) + 1})


def _has_row_names(head: list[Record]) -> bool:
    """Whether each row starts with a name of its own that has no heading, as R writes them."""
    if len(head) < 3 or not (names := head[0][1]):
        return False
    rows = [cells for _, cells in head[1:] if cells]
    if any(len(cells) != len(names) + 1 for cells in rows) or not any(cells[-1] for cells in rows):
        return False
    first, second = (len({cells[column] for cells in rows}) == len(rows) for column in (0, 1))
    # Under the heading of an identifier, the cell too many may as well be the last.
    return first and (second or not _NAMES_ROWS.search(names[0]))


def _encoding(file: BinaryIO, remembered: str | None) -> str:
    """The first of these that decodes the file's first stretch that is not plain ASCII: what a byte
    order mark says, UTF-8, the training file's encoding, and the one that Excel saves."""
    blocks = iter(lambda: file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii()), None)
    file.seek(0)
    if sample is None:
        return "utf-8"
    from bs4 import UnicodeDammit  # Slow to import.

    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample = sample[:4]  # A line break's byte is only half a character there.
    candidates = ["utf-8", remembered or "cp1252", "cp1252"]
    return UnicodeDammit(sample, user_encodings=candidates).original_encoding or "utf-8"


def _sample(lines: list[str], separator: str) -> list[Record]:
    sample: list[Record] = []
    with suppress(InputError):  # The wrong separator, or a quoted cell that runs past these lines.
        sample.extend(_records(lines, separator, spaced=True))
    return sample


def _records(lines: Iterable[str], separator: str, *, spaced: bool) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} cannot be read ({error}). Look for a quotation mark that is not closed, "
            "or one inside a quoted cell that is not doubled."
        ) from None
