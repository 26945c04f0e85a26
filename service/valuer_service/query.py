"""Reads the options in a prediction's query string."""

from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl

from pydantic import Field, ValidationError

from valuer.errors import InputError, Problem
from valuer.options import Options, as_input_error
from valuer.tables.table import ReadOptions


class ReadQuery(ReadOptions):
    month_first: bool | None = Field(None, description="In a table, 01/02/2024 is in January.")


class Query(NamedTuple):
    options: Options
    reading: ReadOptions


@lru_cache(maxsize=64)  # A caller sends the same options again and again.
def parse_query(raw: bytes) -> Query:
    """A flag with no value, as in `?explain`, is true. An unknown option is refused."""
    pairs = parse_qsl(raw.decode("utf-8", "replace"), keep_blank_values=True)
    given = {name.replace("-", "_"): value or "true" for name, value in pairs}
    of_table = {name: given.pop(name) for name in ReadQuery.model_fields if name in given}
    try:
        options, read = Options.model_validate(given), ReadQuery.model_validate(of_table)
    except ValidationError as error:
        raise as_input_error(error, "query") from None
    reading = read.model_dump(exclude={"month_first"})
    if read.month_first is not None:
        if read.day_first == read.month_first:
            message = "day_first and month_first disagree: give one of them"
            raise InputError([Problem(("query", "month_first"), message, "value_error")])
        reading["day_first"] = not read.month_first
    return Query(options, ReadOptions(**reading))
