"""Fits Valuer and CatBoost on the same rows."""

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor

from valuer.base.arrays import Floats
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.spec import Spec
from valuer_training.fitting.methods import fit_model
from valuer_training.intake.labelled import read_labelled
from valuer_training.intake.prepare import prepare
from valuer_training.learners.parallel import single_threaded

READING = ReadOptions(decimal=".")


def valuer_answers(fitted: pd.DataFrame, tested: pd.DataFrame, spec: Spec) -> Floats:
    """What `valuer train` would store for these rows, answering the others at the level 0.9."""
    prepared = prepare(frame_table(fitted), spec, READING)
    unseen, _ = read_labelled(frame_table(tested), prepared.data.schema, prepared.spec, READING)
    assert len(unseen) == len(tested), "Every row must be answered."
    with single_threaded():
        return fit_model(prepared.data, prepared.spec).predict(unseen)


def catboost_answers(fitted: pd.DataFrame, target: Floats, tested: pd.DataFrame) -> Floats:
    """With its defaults, and text columns as categories."""
    texts = [name for name in fitted if not pd.api.types.is_numeric_dtype(fitted[name])]
    blanks = dict.fromkeys(texts, "")
    model = CatBoostRegressor(cat_features=texts, verbose=False, allow_writing_files=False)
    return np.asarray(model.fit(fitted.fillna(blanks), target).predict(tested.fillna(blanks)))


def rmse(estimates: Floats, y_true: Floats) -> float:
    return float(np.sqrt(np.mean((estimates - y_true) ** 2)))


def covered(answers: Floats, y_true: Floats) -> Floats:
    return np.where((answers[:, 1] <= y_true) & (y_true <= answers[:, 2]), 1.0, 0.0)
