"""The public tables of sales, and Valuer and CatBoost fitted on the same rows of them."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import valuer
from benchmarks.figures import DATA
from benchmarks.peers.catboost_script import fit_catboost
from valuer.base.arrays import Floats
from valuer.store.versions import Store

MIN_PRICE = 10_000  # Milwaukee's transfers for less are left out, for both sides.


@dataclass(frozen=True)
class Market:
    """`unfitted` are the identifiers, which CatBoost is spared. Valuer must find them itself."""

    file: str
    target: str
    date: str | None
    unfitted: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        if self.file.endswith(".xlsx"):
            return pd.read_excel(DATA / self.file, engine="calamine")
        table = pd.read_csv(DATA / self.file, low_memory=False)
        return table[table[self.target] >= MIN_PRICE]

    def around(self, origin: str, months: int = 3) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The sales before a month, and those of the months from it on."""
        days, start = pd.to_datetime(self.table[str(self.date)]), pd.Timestamp(origin)
        later = (days >= start) & (days < start + pd.DateOffset(months=months))
        return self.table[days < start], self.table[later]

    def by_catboost(self, fitted: pd.DataFrame, tested: pd.DataFrame) -> Floats:
        predict = fit_catboost(fitted, self.target, self.date, self.unfitted)
        return np.asarray(predict(tested))


MARKETS = {
    "Seattle": Market("seattle.csv", "sale_price", "sale_date", ("pinx", "sale_id")),
    "Singapore": Market("singapore.csv", "resale_price", "month", ()),
    "Milwaukee": Market("milwaukee.csv", "Sale_price", "Sale_date", ("Taxkey", "Address")),
    "King County": Market("king_county.csv", "price", "date", ("id",)),
    "King County's crash": Market("king_crash.csv", "SalePrice", "DocumentDate", ("PropertyID",)),
    "Recife": Market("recife.csv", "valor_avaliacao", "data_transacao", ("complemento",)),
    "Ames": Market("ames.csv", "SalePrice", None, ("Order", "PID")),
    "Taipei": Market("taipei.xlsx", "Y house price of unit area", None, ("No",)),
}


def trained(rows: pd.DataFrame, target: str, **options: Any) -> valuer.Model:
    with tempfile.TemporaryDirectory() as store:
        return valuer.train(rows, target=target, models=store, report=False, **options)


def trained_with_strata(rows: pd.DataFrame, target: str) -> tuple[valuer.Model, str | None]:
    """A model with the default options, and the column that it took for the kind of property."""
    with tempfile.TemporaryDirectory() as store:
        model = valuer.train(rows, target=target, models=store, report=False)
        return model, Store(Path(store)).manifest(model.name).schema_.strata


def scored(model: valuer.Model, rows: pd.DataFrame, **options: Any) -> pd.DataFrame:
    answers = model.predict(rows, allow_missing=True, **options)
    assert (answers["error"] == "").all(), "Every row must be answered."
    return answers


def rmse(estimates: Any, prices: Any) -> float:
    return float(np.sqrt(np.mean((np.asarray(estimates) - np.asarray(prices)) ** 2)))


def rmse_log(estimates: Any, prices: Any) -> float:
    return rmse(np.log(estimates), np.log(prices))


def median_error(estimates: Any, prices: Any) -> float:
    return float(np.median(np.abs(np.asarray(estimates) / np.asarray(prices) - 1)))


def covered(answers: pd.DataFrame, target: str) -> "pd.Series[bool]":
    return (answers["low"] <= answers[target]) & (answers[target] <= answers["high"])


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.log(list(ratios)).mean()))
