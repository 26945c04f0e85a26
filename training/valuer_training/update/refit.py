"""A refit: everything is fitted again, on the merged sales and with the active version's spec."""

from dataclasses import replace

import numpy as np

from valuer.base.arrays import Ints
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictor import Predictor
from valuer.model.artifact import Artifact
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Schema
from valuer.tables.table import ReadOptions
from valuer_training.data.events import Listener
from valuer_training.data.spec import Spec
from valuer_training.evaluation.holdout import outcomes_of
from valuer_training.fitting.ensemble import configure_ensemble
from valuer_training.intake.roll import RollTable
from valuer_training.intake.stored_sales import training_table
from valuer_training.learners.parallel import single_threaded
from valuer_training.pipeline import Trained, TrainRequest, fit_version
from valuer_training.update.levels import recoded, with_fields
from valuer_training.update.merge import Merged

_HISTORY = ("fixed_ids", "given_at", "date_doubts")
_READING = {"decimal", "day_first", "words", "digits", "blanks", "percent", "unit_column"}


def refitted(active: Predictor, spec: Spec, merged: Merged, emit: Listener) -> Trained:
    """A new fit of the usable sales, which are screened already. It is not stored yet."""
    schema, rows = merged.schema, np.flatnonzero(merged.sales.usable)
    spec = spec.changed(
        id=schema.id,
        address=schema.address,
        strata=schema.strata or spec.strata,
        keep={},
        keep_all_sales=True,
    )
    table = training_table(merged.sales.take(rows), schema)
    reading = ReadOptions(decimal=".", encoding=schema.encoding)
    request = TrainRequest(active.name, spec, table, reading, roll=RollTable.of(active))
    trained = fit_version(request, emit, list(schema.positions))
    fitted = trained.predictor
    artifact = _with_history(fitted, merged, rows[trained.prepared.excluded.kept])
    changes = {
        "schema_": _with_reading_of(active.schema, fitted.schema),
        "spec": active.manifest.spec,
    }
    manifest = fitted.manifest.model_copy(update=changes)
    return replace(trained, predictor=Predictor(active.name, 0, manifest, artifact))


def on_unseen_sales(trained: Trained, merged: Merged, tested: Ints) -> Outcomes:
    """What a refit without the `tested` rows makes of them."""
    data, spec = trained.prepared.data, trained.prepared.spec
    fitted = np.flatnonzero(merged.sales.usable)[trained.prepared.excluded.kept]
    rest, test = (
        data.take(np.flatnonzero(~np.isin(fitted, tested))),
        data.take(np.searchsorted(fitted, tested)),
    )
    with single_threaded():
        if spec.method == "auto" and not data.schema.target.is_class:
            # A quick fit would be weaker than the active version, which it is compared with.
            fit = configure_ensemble(data, spec).fit(rest, quick=False)
        else:
            fit = trained.holdout.final.refit(rest)
    return outcomes_of(test, fit.predict(test))


def _with_history(fitted: Predictor, merged: Merged, rows: Ints) -> Artifact:
    """The model with the ids of its `rows`, and with the sales that are known but no evidence."""
    artifact, given = fitted.artifact, merged.sales.take(rows)
    sales = replace(artifact.market.sales, **{name: getattr(given, name) for name in _HISTORY})
    others = merged.sales.take(np.setdiff1d(np.flatnonzero(merged.sales.current), rows))
    others = recoded(others, merged.schema, fitted.schema)
    streets = SalesTable.of(
        fitted.schema, others.raw_features, others.prices, (), others.addresses
    ).streets
    others = replace(others, streets=streets)
    return artifact.with_sales(sales.joined(others), fitted.schema)


def _with_reading_of(old: Schema, new: Schema) -> Schema:
    """The fit saw only typed cells, so it takes over how the active version reads text."""
    changes = {
        p: old.fields[old.positions[name]].model_dump(include=_READING)
        for name, p in new.positions.items()
    }
    target = new.target.model_copy(update=old.target.model_dump(include=_READING))
    of_table = {"target": target, "columns": old.columns, "point": old.point}
    return with_fields(new.model_copy(update=of_table), changes)
