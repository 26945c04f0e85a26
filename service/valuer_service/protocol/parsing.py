"""Turns a request's bytes into rows or a file."""

import codecs
import re
from email.message import Message
from typing import Any

from pydantic_core import from_json
from python_multipart import FormParser
from python_multipart.multipart import Field, File

from valuer.base.text import quote
from valuer.errors import InputError, Problem

MULTIPART = "multipart/form-data"
CSV_TYPES = ("text/csv", "application/csv", "text/tab-separated-values")
TABLE_TYPES = (
    *CSV_TYPES,
    MULTIPART,
    "application/vnd.ms-excel",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.apache.parquet",
)

_HOW_TO_WRITE = "put text in double quotes, and write a number as 3885 or 3.5."


def parse_json(body: bytes) -> Any:
    """A body's value, or an error that names the field at fault where it can."""
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        return from_json(body)
    except ValueError as error:
        field = _field_at_fault(body, error)
        advice = f" Check the value of {quote(field)}: {_HOW_TO_WRITE}" if field else ""
        where = (field,) if field else ()
        raise InputError(
            [Problem(where, _why_not_json(body, error) + advice, "json_invalid")]
        ) from None


def _field_at_fault(body: bytes, error: ValueError) -> str | None:
    """The key whose value the parser stopped in, or right after."""
    if not (place := re.search(r"line (\d+) column (\d+)", str(error))) or "EOF" in str(error):
        return None
    *before, line = body.split(b"\n", int(place[1]))[: int(place[1])]
    read = b"\n".join([*before[-3:], line[: int(place[2])]])[-500:]
    last_key = re.search(rb'"([^"]+)"\s*:\s*(?:[^\s",:{}\[\]][^",:{}\[\]]*(?:,\s*\d)?)$', read)
    return last_key[1].decode(errors="replace") if last_key else None


def type_parameter(content_type: str, name: str) -> str | None:
    """Such as the charset or the boundary."""
    header = Message()
    header["Content-Type"] = content_type
    value = header.get_param(name)
    return value if isinstance(value, str) else None


def posted_file(body: bytes, content_type: str) -> tuple[bytes, str | None]:
    """The body itself, or the form's field `file`; and the charset that is stated for it."""
    if not content_type.lower().startswith(MULTIPART):
        return body, type_parameter(content_type, "charset")
    parts: list[tuple[bytes, str | None]] = []

    def keep(part: Field | File) -> None:
        if part.field_name != b"file":
            return
        if isinstance(part, File):
            part.file_object.seek(0)
        content = part.file_object.read() if isinstance(part, File) else part.value or b""
        parts.append((content, type_parameter(part.content_type or "", "charset")))

    boundary = type_parameter(content_type, "boundary")
    try:
        parser = FormParser(
            MULTIPART, keep, keep, None, boundary, config={"MAX_MEMORY_FILE_SIZE": len(body)}
        )
        parser.write(body)
        parser.finalize()
    except ValueError as error:
        raise InputError(f"The multipart body cannot be read: {error}") from None
    if len(parts) != 1:
        message = "Send one table in the form field `file`, as in curl -F file=@homes.csv"
        raise InputError([Problem(("file",), message, "missing")])
    return parts[0]


def _why_not_json(body: bytes, error: ValueError) -> str:
    if not body.strip():
        return "The body is empty. Send a JSON object, or an array of them."
    advice = "To send a table, give the type text/csv, or use curl -F file=@homes.csv"
    try:
        body.decode()
    except UnicodeDecodeError as fault:
        return f"The body is not UTF-8, at byte {fault.start:,}. Save JSON as UTF-8. {advice}"
    if "recursion limit" in str(error):
        return "The JSON is nested too deeply. Send an object, or an array of objects."
    message = f"The body is not valid JSON: {error}."
    return message if body.lstrip()[0] in b"[{" else f"{message} {advice}"
