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

from bs4 import UnicodeDammit

from valuer.errors import InputError
from valuer.tables.layout import HEAD_ROWS, Record, find_header, iter_chunks
from valuer.tables.table import Expected, ReadOptions, Table

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 1 << 20

_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_delimited(file: BinaryIO, expected: Expected, options: ReadOptions) -> Iterator[Table]:
    """The chunks of a CSV file, or of one with another separator."""
    encoding = options.encoding or _encoding(file, expected.encoding)
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        first = [text.readline().removeprefix("\ufeff"), *islice(text, HEAD_ROWS)]
        if "\0" in first[0]:
            raise UnicodeError
        separators = SEPARATORS
        if declared := _DECLARED.fullmatch(first[0].rstrip("\r\n")):
            separators, first[0] = declared[1], "\n"
        separator = max(separators, key=lambda s: find_header(_sample(first, s), expected.names))
        spaced = any(f'{separator} "' in line for line in first)
        records = _records(chain(first, text), separator, spaced=spaced)
        head = list(islice(records, HEAD_ROWS))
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


def _encoding(file: BinaryIO, remembered: str | None) -> str:
    """The first of these that decodes the file's first stretch that is not plain ASCII: what a byte
    order mark says, UTF-8, the training file's encoding, and the one that Excel saves."""
    blocks = iter(lambda: file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii()), b" ")
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample = sample[:4]  # A line break's byte is only half a character there.
    file.seek(0)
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
