"""Handles a posted loan book or roll: its revaluation, and the list of its columns."""

from functools import partial

from pydantic import BaseModel, Field

from valuer.inference.predictor import Predictor
from valuer.schemas.revaluation import RevaluationSummary
from valuer_service.prediction.file_answers import FileSummary, file_summary
from valuer_service.prediction.messages import JSON, Decoded, PredictRequest, PredictResponse
from valuer_service.prediction.uploads import ScoredUpload, decode_upload, read_upload


class RevaluedFile(FileSummary):
    """A file that was valued at one date, with a revaluation's columns and its summary."""

    summary: RevaluationSummary = Field(description="The totals, as the command prints them.")
    report: str = Field(description="The summary as one HTML page.")


class TableColumns(BaseModel):
    """The header of a posted table."""

    columns: list[str] = Field(description="Its columns' names, in order.")


def decode_columns(predictor: Predictor, request: PredictRequest) -> Decoded | None:
    """Nothing is valued, or logged."""
    if not (upload := read_upload(predictor, request)):
        return None
    body = TableColumns(columns=list(upload.chunks[0].names)).model_dump_json().encode()
    return Decoded([], request.query.options, lambda _: PredictResponse(body, JSON))


def _as_revalued(upload: ScoredUpload) -> PredictResponse:
    from valuer.revaluation.page import summary_page, summary_sheet
    from valuer.revaluation.summary import summarise

    totals = upload.totals
    assert totals
    file = file_summary(upload, partial(summary_sheet, totals))
    answer = RevaluedFile(**dict(file), summary=summarise(totals), report=summary_page(totals))
    return PredictResponse(answer.model_dump_json().encode(), JSON)


decode_book = partial(decode_upload, _as_revalued)
