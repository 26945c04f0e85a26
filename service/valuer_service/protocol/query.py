"""Reads the options in a prediction's query string."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_plus, urlencode

from pydantic import Field, ValidationError

from valuer.errors import option_error
from valuer.schemas.options import SALE_LISTS, Options, as_input_error, reference_from
from valuer.schemas.revaluation import BookOptions
from valuer.tables.table import ReadOptions

_REFERENCE = re.compile(rb"(?:^|&)reference(?:=([^&]*))?(?=&|$)")


class RouteQuery(ReadOptions):
    """The options that the route itself uses."""

    month_first: bool | None = Field(None, description="In a table, 01/02/2024 is in January.")
    version: int | None = Field(
        None, ge=1, description="A stored version other than the active one."
    )


class Query(NamedTuple):
    options: Options
    reading: ReadOptions
    version: int | None
    reference: str | None = None
    book: BookOptions | None = None  # For a revaluation.


def parse_query(raw: bytes) -> Query:
    """A flag with no value, as in `?explain`, is true. An unknown option is refused."""
    if not (raw and (references := set(_REFERENCE.findall(raw)))):
        return _parse_options(raw)
    if len(references) > 1:
        raise option_error("reference", "reference: give one")
    asked = {"reference": unquote_plus(references.pop().decode("utf-8", "replace"))}
    query = _parse_options(_REFERENCE.sub(b"", raw))
    return Query(query.options, query.reading, query.version, reference_from(asked, "query"))


def parse_book_query(raw: bytes) -> Query:
    """As `parse_query`, with a revaluation's options. `fall` and `by` may be repeated."""
    pairs = parse_qsl(raw.decode("utf-8", "replace"), keep_blank_values=True)
    asked: dict[str, object] = {name: value for name, value in pairs if value}
    asked |= {key: [v for name, v in pairs if name == key and v] for key in ("fall", "by")}
    others = urlencode([pair for pair in pairs if pair[0] not in BookOptions.model_fields])
    return parse_query(others.encode())._replace(book=BookOptions.checked(asked, "query"))


@lru_cache(maxsize=64)  # A caller sends the same options again and again, with other references.
def _parse_options(raw: bytes) -> Query:
    pairs = parse_qsl(raw.decode("utf-8", "replace"), keep_blank_values=True)
    given = {name.replace("-", "_"): value or "true" for name, value in pairs}
    for name in given.keys() & SALE_LISTS:  # Generated clients repeat a list's name for each item.
        given[name] = ",".join(value for key, value in pairs if key.replace("-", "_") == name)
    of_table = {name: given.pop(name) for name in RouteQuery.model_fields if name in given}
    try:
        options, read = Options.model_validate(given), RouteQuery.model_validate(of_table)
    except ValidationError as error:
        raise as_input_error(error, "query") from None
    reading = read.model_dump(exclude={"month_first", "version"})
    if read.month_first is not None:
        if read.day_first == read.month_first:
            message = "day_first and month_first disagree: give one of them"
            raise option_error("month_first", message)
        reading["day_first"] = not read.month_first
    return Query(options, ReadOptions(**reading), read.version)
