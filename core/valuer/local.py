"""A stored model, used in the caller's own process."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack, overload

from valuer.base.files import atomic_write
from valuer.batch.revalue import revalue_table
from valuer.batch.scoring import chunk_tasks, score
from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.revaluation.page import summary_page
from valuer.revaluation.summary import summarise
from valuer.schemas.options import (
    SEARCH_LIMIT,
    PredictKwargs,
    options_from,
    reference_from,
    rows_from,
    search_from,
)
from valuer.schemas.results import Backtest, PriceIndex, Property, Result, Scores, parse_result
from valuer.schemas.revaluation import BookOptions, RevaluationSummary
from valuer.store.versions import Store
from valuer.tables.formats.reading import read_table
from valuer.tables.frames import frame_table, is_frame, reading_from, with_results
from valuer.tables.table import Expected, ReadOptions

if TYPE_CHECKING:
    from pandas import DataFrame

    Source = DataFrame | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Revaluation(NamedTuple):
    """The rows with their results, and what `valuer revalue --json` prints of them."""

    table: "DataFrame"
    summary: RevaluationSummary


class Model:
    """One version of a model, as `load` gives it. Threads may share it."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def __repr__(self) -> str:
        return f"<valuer.Model {self.name}, version {self.version}>"

    @property
    def name(self) -> str:
        """The model's name in its store."""
        return self._predictor.name

    @property
    def version(self) -> int:
        """The number of the version that was loaded."""
        return self._predictor.version

    @overload
    def predict(self, rows: Mapping[str, Any], **options: Unpack[PredictKwargs]) -> Result: ...
    @overload
    def predict(
        self, rows: Sequence[Mapping[str, Any]], **options: Unpack[PredictKwargs]
    ) -> list[Result]: ...
    @overload
    def predict(self, rows: "DataFrame", **options: Unpack[PredictKwargs]) -> "DataFrame": ...
    def predict(self, rows: Any, **options: Unpack[PredictKwargs]) -> Any:
        """Answer a dict with a result, a list with a list, and a DataFrame with a DataFrame.

        The options are those of the service's query. A bad dict raises InputError; a DataFrame's
        bad row has its `error` column filled.
        """
        asked, predictor = options_from(options), self._predictor
        echoed = {"reference": text} if (text := reference_from(options)) else {}
        if is_frame(rows):
            tables, reading = [frame_table(rows)], ReadOptions(decimal=".")
            [task] = chunk_tasks(
                lambda: tables, predictor.schema, asked, reading, predictor.resolver
            )
            references = {name: [text] * len(rows) for name, text in echoed.items()}
            return with_results(rows, score(predictor, task).columns | references)
        single = isinstance(rows, Mapping)
        answers = predictor.predict_rows(rows_from(rows), asked, numbered=not single)
        results = [parse_result(answer | echoed) for answer in answers]
        return results[0] if single else results

    def revalue(
        self,
        rows: "DataFrame | str | os.PathLike[str] | None" = None,
        *,
        previous: str | None = None,
        loan: str | None = None,
        fall: float | Sequence[float] | None = None,
        by: str | Sequence[str] | None = None,
        report: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> Revaluation:
        """Value a DataFrame, a file or else the model's register at one date, and sum it up.

        `previous`, `loan` and `by` name columns, `fall` is in percent, and `report` is a path for
        the summary's page. `options` are those of `predict`, and of reading a file. The date is
        `as_of`, or else the model's latest.
        """
        from pandas import DataFrame

        asked = BookOptions.checked({"previous": previous, "loan": loan, "fall": fall, "by": by})
        reading, table = reading_from(options, rows), None
        if isinstance(rows, str | os.PathLike):
            table = read_table(Path(rows), Expected.by(self._predictor.schema), reading)
        elif is_frame(rows):
            table = frame_table(rows)
        elif rows is not None:
            raise InputError(f"Give a DataFrame or a file's path, not {type(rows).__name__}.")
        table, results, totals = revalue_table(
            self._predictor, table, options_from(options), asked, reading
        )
        if report:
            with atomic_write(Path(report)) as temp_path:
                temp_path.write_text(summary_page(totals), "utf-8")
        frame = (
            rows
            if is_frame(rows)
            else DataFrame(dict(zip(table.names, table.columns, strict=True)))
        )
        references = {"reference": [text] * len(table)} if (text := reference_from(options)) else {}
        joined = with_results(frame, results | references, totals.book.columns)
        return Revaluation(joined, summarise(totals))

    def evaluate(
        self, sales: "Source", *, by: str | Sequence[str] | None = None, **reading: Any
    ) -> Scores:
        """Score the model on a DataFrame or a file of rows whose target is known.

        `by` is one or more of a column, `month`, `band`, `decile` and `grade`. The other flags of
        `valuer evaluate` are keywords too: `as_of`, `own_sales`, `estimates`, `trim` and `misses`;
        and for reading, `encoding`, `decimal`, `day_first`, `sheet` and `columns`.
        """
        from valuer_training.api import evaluate

        return evaluate(self._predictor, sales, reading | {"by": by})[0]

    def properties(self, q: str, *, limit: int = SEARCH_LIMIT) -> list[Property]:
        """The known properties whose identifier or address is most like `q`, best first.

        A model that is private, or was stored by an earlier release, raises StoreError.
        """
        asked = search_from(q, limit)
        return [Property(**item) for item in self._predictor.directory.search(asked.q, asked.limit)]

    def index(self, *, by: str | None = None) -> PriceIndex:
        """The constant-quality price index. A model without sale dates raises StoreError.

        `by` names the field of the kinds of property, or of a district, and fills `groups`.
        """
        return self._predictor.index(by)


def load(
    name: str, *, models: str | os.PathLike[str] | None = None, version: int | None = None
) -> Model:
    """Open the active version of a model, or the one given.

    `models` is the store: by default the folder in VALUER_MODELS, else `./models`.
    """
    return Model(_store(models).load(name, version))


def train(
    sales: "Source",
    *,
    name: str | None = None,
    models: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Model:
    """Train on a DataFrame, a file or a list of files, store a new version, and return it.

    The flags of `valuer train` and the keys of a spec are keywords, as in `target="price"`. While
    it runs, warnings are silenced and numerical libraries are held to one thread, in the whole
    process. Both are restored afterwards.
    """
    from valuer_training import api

    return Model(api.train(sales, name, _store(models), options))


def backtest(
    sales: "Source",
    *,
    origins: int = 4,
    months: int = 3,
    by: str | Sequence[str] | None = None,
    **options: Any,
) -> Backtest:
    """Fit on the sales before each of some origins, and score the `months` after it.

    It takes the options of `train`, and `own_sales`, `estimates`, `trim` and `misses` as
    `Model.evaluate` does. It stores nothing.
    """
    from valuer_training import api

    store = _store(options.pop("models", None))
    return api.backtest(sales, origins, months, store, options | {"by": by})[0]


def _store(models: str | os.PathLike[str] | None) -> Store:
    return Store(Path(models or os.environ.get("VALUER_MODELS") or "models"))
