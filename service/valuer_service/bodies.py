"""Turns a request's bytes into rows or a file."""

import codecs
import io
from email.message import Message
from typing import Any, BinaryIO

from pydantic_core import from_json
from python_multipart import FormParser
from python_multipart.multipart import File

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


def parse_json(body: bytes) -> Any:
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        return from_json(body)
    except ValueError as error:
        raise InputError([Problem((), _why_not_json(body, error), "json_invalid")]) from None


def type_parameter(content_type: str, name: str) -> str | None:
    """Such as the charset or the boundary."""
    header = Message()
    header["Content-Type"] = content_type
    value = header.get_param(name)
    return value if isinstance(value, str) else None


def posted_file(body: bytes, content_type: str) -> BinaryIO:
    """The body itself, or the form's field `file`."""
    if not content_type.lower().startswith(MULTIPART):
        return io.BytesIO(body)
    files: list[File] = []
    boundary = type_parameter(content_type, "boundary")
    try:
        parser = FormParser(
            MULTIPART,
            None,
            files.append,
            None,
            boundary,
            config={"MAX_MEMORY_FILE_SIZE": len(body)},
        )
        parser.write(body)
        parser.finalize()
    except ValueError as error:
        raise InputError(f"The multipart body cannot be read: {error}") from None
    named = [file.file_object for file in files if file.field_name == b"file"]
    if len(named) != 1:
        message = "Send one table in the form field `file`, as in curl -F file=@homes.csv"
        raise InputError([Problem(("file",), message, "missing")])
    named[0].seek(0)
    return named[0]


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
