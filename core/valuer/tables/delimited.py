"""Reads CSV and its kin, whatever their separator."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

from charset_normalizer import from_bytes

from valuer.errors import InputError
from valuer.tables.layout import HEAD_ROWS, Record, find_header, gather
from valuer.tables.table import ReadOptions, Table

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 1 << 22
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What Excel saves. Guesses among more go wrong silently.

_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_NOT_ASCII = bytes(range(128, 256))


def read_delimited(
    file: BinaryIO, expected: Collection[str], options: ReadOptions
) -> Iterator[Table]:
    encoding = options.encoding or _encoding(file)
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        first = [text.readline().removeprefix("\ufeff"), *islice(text, HEAD_ROWS)]
        if "\0" in first[0]:
            raise UnicodeError
        separators = SEPARATORS
        if declared := _DECLARED.fullmatch(first[0].rstrip("\r\n")):
            separators, first[0] = declared[1], "\n"
        separator = max(separators, key=lambda s: find_header(_sample(first, s), expected))
        spaced = any(f'{separator} "' in line for line in first)
        records = _records(chain(first, text), separator, spaced=spaced)
        head = list(islice(records, HEAD_ROWS))
        guessed = None if options.encoding or encoding.startswith("utf") else encoding
        for table in gather(head, records, find_header(head, expected), separator):
            yield replace(table, guessed_encoding=guessed)
    except UnicodeError:
        raise InputError(
            f"The file is not a workbook, Parquet, or text in {encoding}. "
            "If it is text, name its encoding, as in --encoding cp1252."
        ) from None
    finally:
        if not file.closed:
            text.detach()


def _encoding(file: BinaryIO) -> str:
    sample = file.read(SAMPLE_BYTES)
    file.seek(0)
    whole = sample if len(sample) < SAMPLE_BYTES else sample.rstrip(_NOT_ASCII)  # No half letter.
    fits = from_bytes(whole, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # Ours is the better ranking: a table has too little prose to tell languages by.
    return min((fit.encoding for fit in fits), key=ENCODINGS.index, default="utf_8")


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
