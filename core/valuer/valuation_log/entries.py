"""A valuation as the log keeps it, and its id. Nothing here needs a database."""

import builtins
import os
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from pydantic_core import to_json

from valuer.base.text import quote
from valuer.errors import option_error
from valuer.inference.inputs import Inputs
from valuer.inference.predictor import Predictor
from valuer.inference.tasks import Answer
from valuer.schemas.fields import level_key
from valuer.schemas.options import Options

VALUATION_ID = re.compile(r"[0-9a-f]{32}")
MAX_PROPERTY_LENGTH = 200

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


# The name of the key that asked for a valuation, and the caller's reference. A named tuple would be
# too slow to make for each request.
Attribution = tuple[str | None, str | None]


class Entry(NamedTuple):
    """A row of the table of valuations. The result lacks its `valuation_id`."""

    id: str
    model: str
    version: int
    property: str | None
    row: str
    options: str
    result: str
    caller: str | None
    reference: str | None
    grade: str | None
    warnings: str | None

    @builtins.property
    def size(self) -> int:
        """About how many bytes the log needs for it."""
        return len(self.row) + len(self.options) + len(self.result)


def new_ids(count: int) -> list[str]:
    """Ids that sort by time and cannot be guessed: 16 hex digits of nanoseconds, and 16 random."""
    now, random = time.time_ns(), os.urandom(8 * count).hex()
    return [f"{now + n:016x}{random[16 * n : 16 * n + 16]}" for n in range(count)]


def time_of(valuation_id: str) -> str:
    """When a valuation was made, in ISO form, by its id."""
    moment = _EPOCH + timedelta(microseconds=int(valuation_id[:16], 16) // 1_000)
    return moment.isoformat(timespec="milliseconds")


def first_id_at(moment: datetime) -> str:
    """What sorts before every id from this moment on. A moment with no zone is in UTC."""
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return f"{min(max(since // timedelta(microseconds=1) * 1_000, 0), (1 << 64) - 1):016x}"


def moment(text: str | None, option: str, *, end: bool = False) -> datetime | None:
    """An ISO date or time, or None for a blank. With `end`, a date alone means the end of its
    day."""
    if not text:
        return None
    try:
        # A plus sign that was not escaped in a URL arrives as a space.
        parsed = datetime.fromisoformat(re.sub(r"(T\S+) ", r"\1+", text.strip()))
        whole_day = end and len(text.strip()) <= len("2024-01-31")
        return datetime.combine(parsed, datetime.max.time()) if whole_day else parsed
    except ValueError:
        message = f"[[{option}]]: {quote(text)} is not a date; write 2024-01-31"
        raise option_error(option, message, "date_parsing") from None


def property_key(identifier: str | None) -> str | None:
    """An identifier as it is searched for: however it was spelled, and fit for any database."""
    if not identifier or not (key := level_key(identifier)):
        return None
    return key.replace("\0", " ").encode(errors="replace").decode()[:MAX_PROPERTY_LENGTH]


def make_entries(
    predictor: Predictor,
    rows: Sequence[Any],
    inputs: Inputs,
    answers: Sequence[Answer],
    options: Options,
    attributions: Sequence[Attribution],
) -> list[Entry]:
    """An entry for each row, with its answer and its attribution."""
    asked = options.model_dump_json()
    known = predictor.directory.recorded_names(inputs.names, inputs.subjects)
    identifiers = known.identifiers or [str(inputs.echoed.get(n, "")) for n in range(len(rows))]
    for row in inputs.subjects.rows.tolist() if inputs.subjects else ():
        identifiers[row] = identifiers[row] or known.of(row)[1]
    each = zip(new_ids(len(rows)), identifiers, rows, answers, attributions, strict=True)
    return [
        Entry(
            new_id,
            predictor.name,
            predictor.version,
            property_key(identifier),
            to_json(row, inf_nan_mode="null").decode(),
            asked,
            to_json(answer).decode(),
            *attribution,
            (confidence := answer.get("confidence")) and confidence["grade"],
            " ".join([warning["code"] for warning in answer["warnings"]]) or None,
        )
        for new_id, identifier, row, answer, attribution in each
    ]
