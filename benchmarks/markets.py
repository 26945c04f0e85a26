"""Accuracy on other markets, with no option but the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from benchmarks.comparison import catboost_answers, covered, rmse, valuer_answers
from benchmarks.figures import DATA, figure, heading
from valuer.base.arrays import Floats, Ints
from valuer_training.data.spec import Spec


@dataclass(frozen=True)
class Market:
    name: str
    table: pd.DataFrame
    target: str
    identifiers: list[str]

    @property
    def prices(self) -> Floats:
        return self.table[self.target].to_numpy(np.float64)

    def for_catboost(self) -> pd.DataFrame:
        """Without identifiers, and with dates as days."""
        features = self.table.drop(columns=[self.target, *self.identifiers])
        if "date" in features:
            features["date"] = (pd.to_datetime(features["date"]) - pd.Timestamp(0)).dt.days
        return features


def markets() -> Iterator[Market]:
    taipei = pd.read_excel(DATA / "taipei.xlsx", engine="calamine")
    yield Market("Taipei", taipei, "Y house price of unit area", ["No"])
    for whole in (
        Market("Ames", pd.read_csv(DATA / "ames.csv"), "SalePrice", ["Order", "PID"]),
        Market("King County", pd.read_csv(DATA / "king_county.csv"), "price", ["id"]),
    ):
        for rows in (500, 1_500):
            sample = whole.table.sample(rows, random_state=1)
            yield replace(whole, name=f"{whole.name}, {rows:,} rows", table=sample)
        yield whole


def folds(market: Market) -> list[tuple[Ints, Ints]]:
    return list(KFold(5, shuffle=True, random_state=0).split(market.table))


def valuer_out_of_fold(market: Market) -> Floats:
    answers, rows = np.empty((len(market.table), 3)), market.table.iloc
    for fitted, tested in folds(market):
        answers[tested] = valuer_answers(rows[fitted], rows[tested], Spec(target=market.target))
    return answers


def catboost_out_of_fold(market: Market) -> Floats:
    logs, rows = np.empty(len(market.table)), market.for_catboost().iloc
    for fitted, tested in folds(market):
        logs[tested] = catboost_answers(rows[fitted], np.log(market.prices[fitted]), rows[tested])
    return logs


def against_catboost() -> None:
    ratios = []
    for market in markets():
        heading(f"{market.name}: five folds")
        answers, logs = valuer_out_of_fold(market), np.log(market.prices)
        ours, theirs = rmse(np.log(answers[:, 0]), logs), rmse(catboost_out_of_fold(market), logs)
        ratios.append(ours / theirs)
        figure("RMSE of log price", ours)
        figure("CatBoost's", theirs)
        figure("ratio", ratios[-1], most=1.02)
        figure("coverage at 90%", covered(answers, market.prices).mean(), 0.87, 0.93)
    heading("All markets")
    figure("geometric mean of the ratios", float(np.exp(np.log(ratios).mean())), most=0.98)


def newest_sales() -> None:
    table = pd.read_csv(DATA / "king_county.csv").sort_values("date", kind="stable")
    earlier, newest = table.iloc[: len(table) * 4 // 5], table.iloc[len(table) * 4 // 5 :]
    answers = valuer_answers(earlier, newest, Spec(target="price"))
    heading("King County's newest fifth, trained on the rest")
    figure("coverage at 90%", covered(answers, newest["price"].to_numpy()).mean(), least=0.86)


def classifiers() -> None:
    def every_fifth(file: str, target: str) -> tuple[Floats, Floats]:
        table = pd.read_csv(DATA / file)
        tested = np.arange(len(table)) % 5 == 4
        classes = np.unique(table[target], return_inverse=True)[1]
        probabilities = valuer_answers(table[~tested], table[tested], Spec(target=target))
        return probabilities, classes[tested] * 1.0

    heading("Classifiers: every fifth row tested")
    probabilities, churned = every_fifth("telco.csv", "Churn")
    figure("telco, ROC AUC", roc_auc_score(churned, probabilities[:, 1]), least=0.835)
    probabilities, species = every_fifth("penguins.csv", "species")
    figure("penguins, accuracy", np.mean(probabilities.argmax(axis=1) == species), least=0.97)


if __name__ == "__main__":
    classifiers()
    newest_sales()
    against_catboost()
