"""The shapes of what `/models` and `/metrics` answer, for the OpenAPI document."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from valuer.schemas.fields import Kind, Sign, TaskName
from valuer.schemas.manifest import Evaluation, Method
from valuer.schemas.results import Scores
from valuer_service.monitoring.drift import Drift


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class FieldDescription(_Open):
    """A category has `levels`. Any other field has the `range` that training saw."""

    name: str = Field(description="Its name in a row, or in a table's header.")
    kind: Kind = Field(description="What it holds.")
    label: str | None = Field(description="Its name for people.")
    unit: str | None = Field(description="Its unit.")
    description: str | None = Field(description="What it means.")
    required: bool = Field(description="Whether a row must have it.")
    example: float | str | None = Field(description="A value to try.")
    typical: float | str | None = Field(description="Its usual value in training.")
    importance: float = Field(
        description="The share of the target's spread that it alone explains."
    )
    factor: str | None = Field(description="The factor that it counts under, if not its own.")
    minimum: float | None = Field(description="The least value that is accepted.")
    greater_than: float | None = Field(description="What an accepted value must exceed.")
    maximum: float | None = Field(description="The greatest value that is accepted.")
    levels: list[str] = Field(default=[], description="A category's values in training.")
    range: list[float | str] = Field(
        default=[], description="The least and the greatest value in training."
    )


class TargetDescription(_Open):
    name: str = Field(description="The column that is predicted.")
    label: str | None = Field(description="Its name for people.")
    unit: str | None = Field(description="Its unit.")
    sign: Sign = Field(description="The sign that its values had in training.")
    cap: float | None = Field(description="The value at which training's were cut off.")
    labels: list[str] = Field(description="A classifier's classes.")
    positive: str | None = Field(description="Of two classes, the one that a threshold is for.")
    above: float | None = Field(description="The amount that divides two classes.")


class ModelScores(_Open):
    version: int = Field(description="The version's number.")
    kind: TaskName = Field(description="Whether it gives an amount or a class.")
    evaluation: Evaluation = Field(description="The test that gave the scores.")
    train: dict[str, Any] = Field(description="The scores on the rows that were fitted.")
    test: dict[str, Any] = Field(description="The scores on the rows that were held out.")
    baselines: dict[str, dict[str, Any]] = Field(
        description="The test scores of simpler methods, by name."
    )
    subsets: dict[str, dict[str, Any]] = Field(
        description="The scores on some test rows, such as resales."
    )
    kinds: dict[str, dict[str, Any]] = Field(
        description="The test scores of each kind of property."
    )


class ModelDescription(ModelScores):
    """A linear model adds its `intercept` and `coefficients`, and `auto` its `scale`, its
    `blend` and any `stretch` for vertical equity."""

    name: str = Field(description="The name in its routes.")
    method: Method = Field(description="How it was fitted.")
    description: str | None = Field(description="What it is for.")
    trained_at: str = Field(description="When this version was made, in UTC.")
    rows: int = Field(description="How many rows it learned from.")
    private: bool = Field(description="Whether it keeps single sales from being shown.")
    properties: int = Field(description="How many properties it can find by name.")
    address: list[str] = Field(description="The columns that make up an address.")
    strata: str | None = Field(description="The field that gives the kind of property.")
    target: TargetDescription = Field(description="What it predicts.")
    roles: dict[str, str | None] = Field(
        description="The columns of the identifier, the date and the place."
    )
    fields: list[FieldDescription] = Field(description="What it takes.")
    notes: list[str] = Field(description="What training found worth saying.")


class VersionDescription(BaseModel):
    version: int = Field(description="The version's number.")
    active: bool = Field(description="Whether it answers by default.")
    trained_at: str = Field(description="When it was made, in UTC.")
    rows: int = Field(description="How many rows it learned from.")
    test: dict[str, Any] = Field(description="Its scores on the rows that were held out.")


class ModelMetrics(ModelScores):
    rows_predicted: int = Field(description="How many rows it has answered since the start.")
    warnings: dict[str, int] = Field(description="How often each code was drawn.")
    drift: Drift = Field(description="How recent rows differ from training's.")
    live: Scores | None = Field(description="Its scores on closed sales, if the log has any.")


class ServiceCounts(BaseModel):
    uptime_seconds: float = Field(description="The time since the service started.")
    requests: int = Field(description="How many requests were answered.")
    errors: int = Field(description="How many of them had a status from 400 up.")
    rows_predicted: int = Field(description="How many rows all models have answered.")
    latency_ms: dict[str, float] = Field(
        description="The median time to answer, and the 99th percentile."
    )


class ServiceMetrics(BaseModel):
    models: dict[str, ModelMetrics] = Field(description="Each served model, by name.")
    load_errors: dict[str, str] = Field(description="Why an active version is not served, by name.")
    service: ServiceCounts = Field(description="The counts of all workers.")
