"""What is recorded beside a stored artifact."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from valuer.base.text import counts_only
from valuer.schemas.fields import Frozen, Schema

FORMAT = 3

Metrics = dict[str, Any]  # By name. A score that the rows do not define is None.
Method = Literal["auto", "linear", "logistic"]
Mode = Literal["refresh", "refit"]
Holdout = Literal["test_file", "newest_sales", "random_holdout", "cross_validation"]


class Evaluation(Frozen):
    """How the scores were measured."""

    method: Holdout = Field(description="Which rows were held out.")
    train_rows: int = Field(description="How many rows were fitted for the test.")
    test_rows: int = Field(description="How many rows were tested.")
    folds: int | None = Field(default=None, description="How many folds a cross-validation had.")
    refitted: bool = Field(description="Whether the stored model then saw all the rows.")
    excluded_rows: int = Field(
        default=0, description="How many rows were neither fitted nor tested."
    )


class Update(Frozen):
    """How `valuer update` made a version. After a refresh, the scores are those of the last fit."""

    mode: Mode
    based_on: int  # The version that was active.
    digest: str  # Of its sales and its roll, so that the same update makes no second version.
    fitted_at: str  # When its learners were fitted.
    faults: tuple[str, ...]  # What was found wrong with the new sales, or with the result.


class Manifest(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format: int = FORMAT
    trained_at: str
    method: Method
    spec: dict[str, Any]
    schema_: Schema = Field(alias="schema")  # pydantic has a method of that name.
    evaluation: Evaluation
    train: Metrics
    test: Metrics
    baselines: dict[str, Metrics]
    fit: dict[str, Any]  # The choices made, or the coefficients and the loss per epoch.
    notes: tuple[str, ...]
    data_sha256: str
    libraries: dict[str, str]
    artifact_sha256: str = ""
    rows: int  # That the stored model was fitted on, or took in by a refresh.
    subsets: dict[str, Metrics]  # Scores on other sets of test rows, such as resales.
    kinds: dict[str, Metrics]  # Scores on the test rows of each kind of property, commonest first.
    properties: int  # In the register, with buildings. Zero if the model has none.
    update: Update | None = None

    @property
    def shown_notes(self) -> tuple[str, ...]:
        """The notes. An earlier release stored a private model's with the rows that they cite."""
        return tuple(map(counts_only, self.notes)) if self.spec["private"] else self.notes
