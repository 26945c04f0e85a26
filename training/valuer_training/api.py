"""What `valuer.train`, `valuer.backtest` and the commands call: from options to the pipeline."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from valuer.base.text import OptionStyle, quote, spell_options
from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.schemas.options import options_from
from valuer.schemas.results import Backtest, Scores
from valuer.store.versions import Store, check_name
from valuer.tables.frames import reading_from
from valuer.tables.table import Expected
from valuer_training.data.events import Listener, Step, ignore
from valuer_training.data.merge import default_name, merge_spec
from valuer_training.data.spec import COLUMN_LISTS, read_spec_file
from valuer_training.evaluation.backtest import run_backtest
from valuer_training.evaluation.misses import write_misses
from valuer_training.evaluation.stored import study_column, study_model
from valuer_training.evaluation.study import Study, StudyOptions
from valuer_training.intake.prepare import prepare
from valuer_training.intake.roll import RollTable
from valuer_training.intake.sources import read_sources
from valuer_training.pipeline import TrainRequest, run


def make_request(
    sources: Any, name: str | None, store: Store, options: Mapping[str, Any], emit: Listener
) -> TrainRequest:
    """`options` holds keys of a spec and of `ReadOptions`, and `like`, `spec`, `test`,
    `properties`, `report` and `activate`. Those that are None are not given."""
    given = {key: value for key, value in options.items() if value is not None}
    like, file, test = (given.pop(key, None) for key in ("like", "spec", "test"))
    report, activate = given.pop("report", True), given.pop("activate", True)
    with _as_input_errors():
        of_file = read_spec_file(Path(file)) if file else {}
    beside_file = of_file.pop("properties", None)
    roll = given.pop("properties", Path(file).parent / str(beside_file) if beside_file else None)
    shared = given.keys() & {"encoding", "decimal", "day_first", "month_first"}
    of_roll: dict[str, Any] = {key: given[key] for key in shared}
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
    store: Store,
    options: dict[str, Any],
    emit: Listener = ignore,
    style: OptionStyle = "python",
) -> tuple[Backtest, Study]:
    """Fit before each of some origins and score the months after, storing nothing. `options` are
    those of training and of `StudyOptions`."""
    asked = StudyOptions.taken_from(options)
    request = make_request(sources, "backtest", store, {**options, "name": None}, emit)
    spec = request.spec
    if asked.estimates and not spec.features:  # The model must not learn from its rival.
        spec = spec.changed(ignore=(*spec.ignore, asked.estimates))
    prepared = prepare(request.table, spec, request.reading, roll=request.roll)
    study, by_origin = run_backtest(prepared, origins, months, request.reading, asked, emit)
    scores = _finished(study, style)
    findings = scores.model_dump(include={"groups", "alerts", "notes"})
    return Backtest(origins=by_origin, overall=scores.scores, **findings), study


def evaluate(
    model: Predictor | str, sources: Any, options: dict[str, Any], style: OptionStyle = "python"
) -> tuple[Scores, Study]:
    """A stored version's scores on a table. With the name of the prices' column in place of a
    version, those of the column of estimates alone.

    `options` are `as_of`, and those of `StudyOptions` and of `ReadOptions`.
    """
    reading, asked = reading_from(options, sources), StudyOptions.taken_from(options)
    as_of = options_from({"as_of": options.pop("as_of", None)}).as_of
    if options:
        raise InputError(f"{quote(min(options))} is no option for reading or scoring a table.")
    with _as_input_errors():
        if isinstance(model, str):
            study = study_column(sources, model, reading, asked)
        else:
            study = study_model(model, sources, reading, asked, as_of)
    return _finished(study, style), study


def _finished(study: Study, style: OptionStyle) -> Scores:
    """A study's scores, with its notes worded for one front end. Any misses are written."""
    scores = study.scores()
    if study.options.misses:
        with _as_input_errors():
            write_misses(study.options.misses, study)
    return scores.model_copy(update={"notes": [spell_options(n, style) for n in scores.notes]})


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
