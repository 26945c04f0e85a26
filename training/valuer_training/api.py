"""What `valuer.train`, `valuer.backtest` and the commands call: from options to the pipeline."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from valuer.base.text import OptionStyle, quote, spell_options
from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.schemas.results import Backtest, Scores
from valuer.store.versions import Store, check_name
from valuer.tables.frames import is_frame
from valuer.tables.table import Expected, ReadOptions
from valuer_training.data.events import Listener, Step, ignore
from valuer_training.data.merge import default_name, merge_spec
from valuer_training.data.spec import COLUMN_LISTS, read_spec_file
from valuer_training.evaluation.backtest import run_backtest
from valuer_training.evaluation.stored import evaluate_stored
from valuer_training.intake.prepare import prepare
from valuer_training.intake.roll import RollTable
from valuer_training.intake.sources import read_sources
from valuer_training.pipeline import TrainRequest, run

Reported = TypeVar("Reported", Scores, Backtest)


def make_request(
    sources: Any, name: str | None, store: Store, options: Mapping[str, Any], emit: Listener
) -> TrainRequest:
    """`options` holds keys of a spec and of `ReadOptions`, and `like`, `spec`, `test`,
    `properties`, `report` and `activate`. Those that are None are not given."""
    given = {key: value for key, value in options.items() if value is not None}
    like, file, test = (given.pop(key, None) for key in ("like", "spec", "test"))
    report, activate = given.pop("report", True), given.pop("activate", True)
    of_file = read_spec_file(Path(file)) if file else {}
    beside_file = of_file.pop("properties", None)
    roll = given.pop("properties", Path(file).parent / str(beside_file) if beside_file else None)
    of_roll: dict[str, Any] = {
        key: given[key] for key in ("encoding", "decimal", "day_first") if key in given
    }
    reading, roll_reading = reading_from(given, sources), reading_from(of_roll, roll)
    for key in given.keys() & COLUMN_LISTS:
        texts = [given[key]] if isinstance(given[key], str) else given[key]
        given[key] = [n.strip() for names in texts for n in str(names).split(",") if n.strip()]
    if isinstance(given.get("date"), list | tuple):
        given["date"] = ",".join(given["date"])
    earlier = store.manifest(like) if like else None
    spec = merge_spec(earlier, of_file, given)
    name = check_name(name or like or default_name(sources))
    expected = Expected.by(earlier.schema_) if earlier else Expected()
    expected = expected._replace(names=[spec.target, *spec.features])
    emit(Step("reading the table"))
    with _as_input_errors():
        table = read_sources(sources, expected, reading)
        test_table = None if test is None else read_sources(test, expected, reading)
        listed = None if roll is None else RollTable.read(roll, table.names, roll_reading)
    if not listed and earlier and earlier.properties:
        listed = RollTable.of(store.load(like))
    return TrainRequest(name, spec, table, reading, test_table, report, activate, roll=listed)


def reading_from(options: dict[str, Any], sources: Any) -> ReadOptions:
    """Take the options for reading a table out of `options`."""
    given = {key: options.pop(key) for key in ReadOptions.model_fields if key in options}
    if isinstance(given.get("columns"), list | tuple):
        given["columns"] = ",".join(given["columns"])
    if options.pop("month_first", None):
        given["day_first"] = False
    return ReadOptions.checked(**({"decimal": "."} if is_frame(sources) else {}) | given)


def train(sources: Any, name: str | None, store: Store, options: Mapping[str, Any]) -> Predictor:
    """The new version, whether or not it was activated. If it was not, a warning says why."""
    stored = run(make_request(sources, name, store, options, ignore), store, ignore)
    held = [f"It was not activated, since {why}." for why in stored.held_back]
    for text in (*held, *stored.warnings):
        warnings.warn(f"Version {stored.version} of {stored.name}: {text}", stacklevel=3)
    return store.load(stored.name, stored.version)


def backtest(
    sources: Any,
    origins: int,
    months: int,
    by: str | None,
    store: Store,
    options: Mapping[str, Any],
    emit: Listener = ignore,
    style: OptionStyle = "python",
) -> Backtest:
    """Fit before each of some origins and score the months after, storing nothing."""
    request = make_request(sources, "backtest", store, {**options, "name": None}, emit)
    prepared = prepare(request.table, request.spec, request.reading, roll=request.roll)
    result = run_backtest(prepared, origins, months, by, emit)
    return _spelled(result, style)


def evaluate(
    predictor: Predictor,
    sources: Any,
    by: str | None,
    options: dict[str, Any],
    style: OptionStyle = "python",
) -> Scores:
    """A stored version's scores on a table. `options` say how to read it."""
    reading = reading_from(options, sources)
    if options:
        raise InputError(f"{quote(min(options))} is no option for reading a table.")
    with _as_input_errors():
        return _spelled(evaluate_stored(predictor, sources, reading, by), style)


def _spelled(result: Reported, style: OptionStyle) -> Reported:
    return result.model_copy(
        update={"notes": [spell_options(note, style) for note in result.notes]}
    )


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
