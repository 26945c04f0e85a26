"""Formats values for messages, and lets each front end spell an option's name its own way."""

import json
import re
import shlex
from collections.abc import Iterable
from datetime import UTC, date, datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

MAX_QUOTE_LENGTH = 60

# A quoted value, which is the user's own text, or an option: [[decimal]] or [[method=linear]].
_QUOTE_OR_OPTION = re.compile(r'"(?:[^"\\]|\\.)*"|\[\[(\w+)(?:=([^\]]+))?\]\]')

OptionStyle = Literal["python", "flag", "query"]


def quote(value: object) -> str:
    """Show a user's value in a message: short, on one line, with no control character."""
    if not isinstance(value, str):
        kinds = {list: "an array", dict: "an object", bool: str(value is True).lower()}
        return kinds.get(type(value)) or str(value)[:MAX_QUOTE_LENGTH]
    short = value if len(value) <= MAX_QUOTE_LENGTH else value[:MAX_QUOTE_LENGTH] + "…"
    return json.dumps(short, ensure_ascii=not short.isprintable())


def join_truncated(items: Iterable[str], limit: int = 8, separator: str = ", ") -> str:
    """Join the first `limit` items, and say how many more there are."""
    every = list(items)
    rest = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return separator.join(every[:limit]) + rest


def format_number(number: float) -> str:
    """A number with no needless digit, and no exponent unless it is very large or small."""
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:,.5g}"


@lru_cache(maxsize=1 << 14)
def iso_date(day: float) -> str:
    """An ordinal day as 2024-01-31."""
    return date.fromordinal(int(day)).isoformat()


def timestamp(precision: Literal["seconds", "milliseconds"] = "seconds") -> str:
    """The present time in UTC, in ISO form."""
    return datetime.now(UTC).isoformat(timespec=precision)


def format_rows(count: int) -> str:
    """Such as `1 row` or `1,200 rows`."""
    return "1 row" if count == 1 else f"{count:,} rows"


def counts_only(note: str) -> str:
    """A note without the rows that it cites after a colon, but with their number."""
    if not (cited := re.findall(r"\b(?:line|row) \d", note)):
        return note
    head = note[: note.index(cited[0])].partition(": ")[0]
    more = re.search(r" and ([\d,]+) more", note)
    count = len(cited) + (int(more[1].replace(",", "")) if more else 0)
    return f"{head}." if re.search(r"\d", head) else f"{head}: {format_rows(count)}."


def nearest_name(name: str, names: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The one of `names` that `name` is most likely a misspelling of, or None."""
    folded = {other[:MAX_QUOTE_LENGTH].casefold(): other for other in names}
    matches = get_close_matches(name[:MAX_QUOTE_LENGTH].casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def options_in(template: str) -> list[str]:
    """The names of the options that a message mentions, in order."""
    return [mention[1] for mention in _QUOTE_OR_OPTION.finditer(template) if mention[1]]


def spell_options(template: str, style: OptionStyle) -> str:
    """Write each `[[name]]` or `[[name=value]]` of a message for one front end.

    `[[date=sold]]` becomes `date='sold'` in Python, `--date sold` on the command line and
    `?date=sold` for HTTP.
    """

    def spell(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        if name is None:
            return mention[0]
        if style == "flag":
            return f"--{name.replace('_', '-')} {shlex.quote(value) if value else ''}".rstrip()
        if style == "query":
            return f"?{name}={value}" if value else f"?{name}"
        return f"{name}={value!r}" if value else name

    return _QUOTE_OR_OPTION.sub(spell, template)
