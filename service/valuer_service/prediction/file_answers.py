"""Answers a posted table: as CSV, or as the scored file with a summary of its rows."""

import base64
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from valuer.base.text import spell_options
from valuer.batch.scoring import (
    dates_note,
)
from valuer.pages.blocks import Section
from valuer_service.prediction.messages import (
    CSV,
    JSON,
    PredictResponse,
)
from valuer_service.prediction.uploads import ScoredUpload, decode_upload

MAX_LISTED_ERRORS, MAX_LISTED_WARNINGS = 200, 20  # The latter for each code.
MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


class FileSummary(BaseModel):
    """A scored file in the format that it came in, as base64, and what became of its rows."""

    format: Literal["csv", "xlsx", "parquet"] = Field(description="That of the file sent.")
    media_type: str = Field(description="The format's media type.")
    content: str = Field(description="The file with the results beside its own columns.")
    rows: int = Field(description="How many rows the file has.")
    scored: int = Field(description="How many of them were answered.")
    undated: int = Field(description="How many had no date, and took the model's latest.")
    total: float | None = Field(description="The sum of a regression's estimates.")
    counts: dict[str, int] = Field(description="The rows of each grade, or predicted class.")
    errors: list[str] = Field(description="Why the first of the failed rows failed.")
    notes: list[str] = Field(description="Remarks on the file as a whole.")
    warned: int = Field(description="How many rows drew a warning.")
    warning_counts: dict[str, int] = Field(description="The rows that drew each code.")
    warnings: list[str] = Field(description="The first few of each code, each with its line.")


def _as_csv(upload: ScoredUpload) -> PredictResponse:
    from valuer.tables.formats.writing import csv_text

    return PredictResponse(
        b"".join(text.encode(errors="replace") for text in csv_text(upload.tables)), CSV
    )


def _as_summary(upload: ScoredUpload) -> PredictResponse:
    return PredictResponse(file_summary(upload).model_dump_json().encode(), JSON)


def file_summary(
    upload: ScoredUpload, sheet: Callable[[], Sequence[Section]] | None = None
) -> FileSummary:
    """The scored file, and what became of its rows. A workbook gets any summary `sheet`."""
    from valuer.tables.formats.writing import csv_text, write_table

    tables, scored = upload.tables, upload.scored
    if upload.format == "csv":  # Excel needs the byte order mark to know UTF-8.
        content = "".join(csv_text(tables, (tables[0].separator or "").strip(" ") or ",")).encode(
            "utf-8-sig", "replace"
        )
    else:
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder, f"valued.{upload.format}"), tables, sheet)
            content = path.read_bytes()

    def filled(name: str) -> list[Any]:
        return [
            cell for chunk in scored for cell in chunk.columns.get(name, ()) if cell is not None
        ]

    is_price, errors = "low" in scored[0].columns, filled("error")
    notes = *tables[0].encoding_notes, *dates_note(set(filled("as_of")))
    return FileSummary(
        format=upload.format,
        media_type=MEDIA_TYPES[upload.format],
        content=base64.b64encode(content).decode(),
        rows=sum(map(len, tables)),
        scored=len(filled("prediction")),
        undated=sum(chunk.undated for chunk in scored),
        total=sum(filled("prediction")) if is_price else None,
        counts=Counter(filled("grade" if is_price else "prediction")),
        errors=errors[:MAX_LISTED_ERRORS],
        notes=[spell_options(note, "query") for note in notes],
        **_warning_summary(upload),
    )


def _warning_summary(upload: ScoredUpload) -> dict[str, Any]:
    """The keys of `FileSummary` that tell of warnings. A common code cannot hide a rare one."""
    warned, counts, listed = 0, Counter[str](), list[str]()
    for table, by_row in zip(upload.tables, upload.warnings, strict=True):
        warned += len(by_row)
        for row, drawn in by_row.items():
            counts.update({warning["code"] for warning in drawn})
            shown = (w["message"] for w in drawn if counts[w["code"]] <= MAX_LISTED_WARNINGS)
            listed += [f"{table.line(row)}: {message}" for message in shown]
    return {"warned": warned, "warning_counts": dict(counts.most_common()), "warnings": listed}


decode_table, decode_file = partial(decode_upload, _as_csv), partial(decode_upload, _as_summary)
