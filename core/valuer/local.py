"""A stored model, used in the caller's own process."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

from valuer.options import Asked, options_from, rows_from
from valuer.predictor import Predictor
from valuer.results import Result, parse_result
from valuer.store import Store
from valuer.tables.frames import frame_table, is_frame, with_results
from valuer.tables.scoring import jobs, score
from valuer.tables.table import ReadOptions

if TYPE_CHECKING:
    from pandas import DataFrame


class Model:
    """One version of a model, as `load` gives it. Threads may share it."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def __repr__(self) -> str:
        return f"<valuer.Model {self.name}, version {self.version}>"

    @property
    def name(self) -> str:
        return self._predictor.name

    @property
    def version(self) -> int:
        return self._predictor.version

    @overload
    def predict(self, rows: Mapping[str, Any], **options: Unpack[Asked]) -> Result: ...
    @overload
    def predict(
        self, rows: Sequence[Mapping[str, Any]], **options: Unpack[Asked]
    ) -> list[Result]: ...
    @overload
    def predict(self, rows: "DataFrame", **options: Unpack[Asked]) -> "DataFrame": ...
    def predict(self, rows: Any, **options: Unpack[Asked]) -> Any:
        """Answer a dict with a result, a list with a list, and a DataFrame with a DataFrame.

        The options are `level`, `threshold`, `explain`, `comparables` and `allow_missing`. A bad
        dict raises InputError; a DataFrame's bad row has its `error` column filled.
        """
        asked, predictor = options_from(options), self._predictor
        if is_frame(rows):
            [job] = jobs([frame_table(rows)], predictor.schema, asked, ReadOptions(decimal="."))
            return with_results(rows, score(predictor, job).columns)
        single = isinstance(rows, Mapping)
        answers = predictor.answer(rows_from(rows), asked, numbered=not single)
        results = [parse_result(answer) for answer in answers.results]
        return results[0] if single else results


def load(
    name: str, *, models: str | os.PathLike[str] | None = None, version: int | None = None
) -> Model:
    """Open the active version of a model, or the one given.

    `models` is the store: by default the folder in VALUER_MODELS, else `./models`.
    """
    root = Path(models or os.environ.get("VALUER_MODELS") or "models")
    return Model(Store(root).load(name, version))
