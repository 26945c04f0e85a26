"""A model behind a running service."""

import csv
import io
import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import count
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, overload
from urllib.parse import quote

from pydantic_core import to_json

from valuer.base import limits
from valuer.errors import InputError, Problem, ServiceError
from valuer.schemas.options import (
    SALE_LISTS,
    SEARCH_LIMIT,
    PredictKwargs,
    options_from,
    reference_from,
    rows_from,
    search_from,
)
from valuer.schemas.results import Grade, Properties, Property, Result, SalesReceipt, parse_result
from valuer.schemas.reviews import Decision, LoggedValuation, Review, ValuationPage
from valuer.tables.cells import Cell, text_of
from valuer.tables.frames import frame_table, is_frame, with_results

if TYPE_CHECKING:
    import httpx
    from pandas import DataFrame

FIRST_PAUSE, MAX_PAUSE = 0.25, 10.0  # Seconds between tries.
OK, TOO_LARGE, BUSY = 200, 413, 503


class Client:
    """Calls a Valuer service. A connection error or a 503 is tried again up to `retries` times."""

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout: float = 60.0, retries: int = 3
    ) -> None:
        import httpx  # Slow to import, and the service itself never needs it.

        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds a character that no header can. Copy it again.")
        try:
            address = httpx.URL(url)
            usable = address.scheme in ("http", "https") and bool(address.host)
            usable = usable and 0 < (address.port or 80) < 1 << 16
        except (httpx.InvalidURL, TypeError, ValueError):
            usable = False
        if not usable:  # The URL may hold a password, so it is not repeated.
            raise ServiceError("The URL cannot be used. Write it as http://localhost:8000.")
        # A password takes the Authorization header, so the key then goes in its own.
        header = (
            {"X-API-Key": key or ""} if address.userinfo else {"Authorization": f"Bearer {key}"}
        )
        auth = (address.username, address.password) if address.userinfo else None
        base_url, headers = address.copy_with(userinfo=b""), header if key else {}
        self._http = httpx.Client(base_url=base_url, auth=auth, headers=headers, timeout=timeout)
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the service."""
        self._http.close()

    @overload
    def predict(
        self,
        name: str,
        rows: Mapping[str, Any],
        *,
        version: int | None = None,
        **options: Unpack[PredictKwargs],
    ) -> Result: ...
    @overload
    def predict(
        self,
        name: str,
        rows: Sequence[Mapping[str, Any]],
        *,
        version: int | None = None,
        **options: Unpack[PredictKwargs],
    ) -> list[Result]: ...
    @overload
    def predict(
        self,
        name: str,
        rows: "DataFrame",
        *,
        version: int | None = None,
        **options: Unpack[PredictKwargs],
    ) -> "DataFrame": ...
    def predict(
        self, name: str, rows: Any, *, version: int | None = None, **options: Unpack[PredictKwargs]
    ) -> Any:
        """As `Model.predict`, but a refusal raises ServiceError. Long inputs go in parts."""
        asked = options_from(options)
        query = asked.model_dump(mode="json", exclude_defaults=True)
        query |= {n: _csv_line(query[n]).decode().rstrip() for n in SALE_LISTS if n in query}
        query |= _given(version=version, reference=reference_from(options))
        path = f"predict/{quote(name, safe='')}"
        with self._reading_answers():
            if is_frame(rows):
                most = limits.DETAILED_ROWS if asked.detailed else limits.TABLE_ROWS
                return self._predict_frame(path, rows, query, most)
            encoded = [_json(row) for row in rows_from(rows)]
            if isinstance(rows, Mapping):
                return parse_result(self._send(path, query, encoded[0], "application/json").json())
            most = limits.DETAILED_ROWS if asked.detailed else limits.JSON_ROWS
            parts = self._post_in_parts(path, query, encoded, None, most, limits.JSON_BYTES)
            return [parse_result(answer) for _, part in parts for answer in part.json()]

    def properties(self, name: str, q: str, *, limit: int = SEARCH_LIMIT) -> list[Property]:
        """As `Model.properties`, but a refusal raises ServiceError."""
        path, query = f"models/{quote(name, safe='')}/properties", search_from(q, limit)
        with self._reading_answers():
            return Properties.model_validate(self._send(path, query.model_dump()).json()).items

    def report_sales(
        self,
        name: str,
        sales: "Mapping[str, Any] | Sequence[Mapping[str, Any]] | DataFrame",
        *,
        replace: bool = False,
    ) -> SalesReceipt:
        """Tell a service that keeps a log of closed sales. Sending one twice changes nothing.

        Each has the target, and either a `valuation_id` or the model's fields. With `replace`,
        a known sale takes a row's other price.
        """
        rows = sales.to_dict("records") if is_frame(sales) else sales
        encoded = [_json(row) for row in rows_from(rows)]
        path = f"models/{quote(name, safe='')}/sales"
        query, total = (
            {"replace": "true"} if replace else {},
            SalesReceipt(accepted=0, duplicates=0, errors=[]).model_dump(),
        )
        with self._reading_answers():
            parts = self._post_in_parts(
                path, query, encoded, None, limits.JSON_ROWS, limits.JSON_BYTES
            )
            for start, part in parts:
                receipt = SalesReceipt.model_validate(part.json()).model_dump()
                receipt["errors"] = [_renumbered(error, start) for error in receipt["errors"]]
                total = {key: total[key] + receipt[key] for key in total}
        return SalesReceipt.model_validate(total)

    def valuation(self, valuation_id: str) -> LoggedValuation:
        """A logged valuation as it was answered, with its caller, reference and reviews."""
        with self._reading_answers():
            return LoggedValuation.model_validate(self._send(_path_of(valuation_id), {}).json())

    def valuations(
        self,
        *,
        model: str | None = None,
        property: str | None = None,
        reference: str | None = None,
        caller: str | None = None,
        decision: Decision | Literal["none"] | None = None,
        grade: Grade | None = None,
        warning: str | None = None,
        start: date | str | None = None,
        end: date | str | None = None,
        limit: int | None = None,
    ) -> list[LoggedValuation]:
        """The logged valuations that pass every filter, newest first: all, or the first `limit`.

        The filters are those of `GET /valuations`, where `start` and `end` are `from` and `to`.
        """
        query = _given(model=model, property=property, reference=reference, caller=caller)
        query |= _given(
            decision=decision, grade=grade, warning=warning, **{"from": start, "to": end}
        )
        items, most = list[LoggedValuation](), math.inf if limit is None else limit
        with self._reading_answers():
            while len(items) < most and query.get("cursor", "") is not None:
                query["limit"] = min(most - len(items), limits.PAGE_ROWS)
                page = ValuationPage.model_validate(self._send("valuations", query).json())
                items += page.items
                query["cursor"] = page.next
        return items

    def review(
        self,
        valuation_id: str,
        decision: Decision,
        *,
        value: float | str | None = None,
        reason: str | None = None,
    ) -> Review:
        """Accept, override or refer a logged valuation. An override needs a value and a reason.

        It is not sent again after a lost answer, since the first may have been stored.
        """
        body = _json({"decision": decision, "value": value, "reason": reason})
        path = f"{_path_of(valuation_id)}/reviews"
        with self._reading_answers():
            answer = self._send(path, {}, body, "application/json", repeatable=False)
            return Review.model_validate(answer.json())

    @contextmanager
    def _reading_answers(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, KeyError, IndexError, csv.Error):
            message = f"The answer from {self._http.base_url} is not Valuer's. Check the URL."
            raise ServiceError(message, OK) from None

    def _predict_frame(
        self, path: str, frame: "DataFrame", query: dict[str, Any], max_rows: int
    ) -> "DataFrame":
        table = frame_table(frame)
        # A first column of line numbers keeps a row of blanks from being skipped as empty.
        header = _csv_line(["(row)", *table.names])
        lines = [_csv_line(row) for row in zip(table.lines, *table.columns, strict=True)]
        parts = self._post_in_parts(
            path, query | {"decimal": ".", "encoding": "utf-8"}, lines or [_csv_line([1])], header,
            max_rows, limits.TABLE_BYTES,
        )  # fmt: skip
        results: dict[str, list[Cell]] = {}
        for start, part in parts:
            names, *rows = csv.reader(io.StringIO(part.text, newline=""))
            for column in range(names.index("prediction"), len(names)):
                name = names[column]
                name = re.sub("(_result)+$", "", name) if column > names.index("error") else name
                results.setdefault(name, []).extend(_restore(name, r[column], start) for r in rows)
        return with_results(frame, {name: cells[: len(frame)] for name, cells in results.items()})

    def _post_in_parts(
        self,
        path: str,
        query: dict[str, Any],
        rows: list[bytes],
        header: bytes | None,
        max_rows: int,
        max_bytes: int,
    ) -> Iterator[tuple[int, "httpx.Response"]]:
        """Post rows as CSV under a header, or as a JSON array. Gives each part's first row too.

        A part is halved while it is too large, here or for a service with lower limits.
        """
        start = 0
        while start < len(rows):
            part = rows[start : start + max_rows]
            body = b"".join([header, *part]) if header else b"[%b]" % b",".join(part)
            try:
                if len(body) > max_bytes and len(part) > 1:
                    raise ServiceError("The part is too large.", TOO_LARGE)
                kind = "text/csv" if header else "application/json"
                yield start, self._send(path, query, body, kind, first_row=start)
                start += len(part)
            except ServiceError as error:
                if error.status != TOO_LARGE or len(part) == 1:
                    raise
                max_rows = math.ceil(len(part) / 2)

    def _send(
        self,
        path: str,
        query: dict[str, Any],
        body: bytes = b"",
        kind: str = "",
        first_row: int = 0,
        *,
        repeatable: bool = True,
    ) -> "httpx.Response":
        """Post a body of this `kind`, or without one get the path. Unless it is `repeatable`, a
        request is tried again only if it was refused, or never left."""
        import httpx

        method, headers = ("POST", {"Content-Type": kind}) if kind else ("GET", {})
        for attempt in count():
            last, pause = attempt >= self._retries, FIRST_PAUSE * 2**attempt
            try:
                response = self._http.request(
                    method, path, params=query, content=body, headers=headers
                )
            except httpx.HTTPError as error:
                lost = (httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError)
                unsent = (httpx.ConnectError, httpx.ConnectTimeout)
                if last or not isinstance(error, lost if repeatable else unsent):
                    raise ServiceError(f"No answer from {self._http.base_url}: {error}") from None
            else:
                if last or response.status_code != BUSY:
                    break
                asked = response.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() else pause
            time.sleep(min(pause, MAX_PAUSE))
        if not response.is_success:
            raise ServiceError(_refusal(response, first_row), response.status_code)
        return response


def _given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _path_of(valuation_id: str) -> str:
    if not (isinstance(valuation_id, str) and valuation_id.isalnum()):
        raise InputError(f"{valuation_id!r:.60} is not a valuation's id.")
    return f"valuations/{quote(valuation_id)}"


def _json(row: object) -> bytes:
    # NumPy's scalars have `item`; anything else that JSON lacks goes as its text.
    return to_json(row, fallback=lambda value: getattr(value, "item", value.__str__)())


def _csv_line(cells: Sequence[Cell]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(map(text_of, cells))
    return line.getvalue().encode()


def _restore(column: str, cell: str, first_row: int) -> str:
    """Undo what travelling as a part of a CSV file did to a result."""
    if column == "error":
        return _renumbered(cell, first_row)
    return re.sub(r"^'(?=[-+=@])", "", cell) if cell.startswith("'") else cell


def _renumbered(message: str, first_row: int) -> str:
    """A message about a part's row or line, numbered as in the whole."""
    return re.sub(r"^(line|row) (\d+)", lambda at: f"{at[1]} {int(at[2]) + first_row}", message)


def _refusal(response: "httpx.Response", first_row: int) -> str:
    """The service's message, with rows numbered as the caller has them."""
    try:
        detail = response.json()["detail"]
        if isinstance(detail, str):
            return detail
        rows = [[first_row + step for step in p["loc"] if isinstance(step, int)] for p in detail]
        problems = [Problem((*r,), p["msg"], p["type"]) for r, p in zip(rows, detail, strict=True)]
        return str(InputError(problems))
    except (ValueError, KeyError, TypeError):
        return f"{response.status_code} {response.reason_phrase}"
