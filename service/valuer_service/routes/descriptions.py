"""The shapes of what `/models` and `/metrics` answer, for the OpenAPI document."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from valuer.schemas.fields import Kind, Sign, TaskName
from valuer.schemas.manifest import Evaluation, Method
from valuer.schemas.results import Scores
from valuer_service.monitoring.drift import Drift


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class FieldDescription(_Open):
    """A category has `levels`. Any other field has the `range` that training saw."""

    name: str
    kind: Kind
    label: str | None
    unit: str | None
    description: str | None
    required: bool
    example: float | str | None
    typical: float | str | None
    importance: float
    factor: str | None
    minimum: float | None
    greater_than: float | None
    maximum: float | None
    levels: list[str] = []
    range: list[float | str] = []


class TargetDescription(_Open):
    name: str
    label: str | None
    unit: str | None
    sign: Sign
    cap: float | None
    labels: list[str]
    positive: str | None
    above: float | None


class ModelScores(_Open):
    version: int
    kind: TaskName
    evaluation: Evaluation
    train: dict[str, Any]
    test: dict[str, Any]
    baselines: dict[str, dict[str, Any]]
    subsets: dict[str, dict[str, Any]]
    kinds: dict[str, dict[str, Any]]


class ModelDescription(ModelScores):
    """A linear model adds its `intercept` and `coefficients`, and `auto` its `scale` and
    `blend`."""

    name: str
    method: Method
    description: str | None
    trained_at: str
    rows: int
    private: bool
    properties: int
    address: list[str]
    strata: str | None
    target: TargetDescription
    roles: dict[str, str | None]
    fields: list[FieldDescription]
    notes: list[str]


class VersionDescription(BaseModel):
    version: int
    active: bool
    trained_at: str
    rows: int
    test: dict[str, Any]


class ModelMetrics(ModelScores):
    rows_predicted: int
    warnings: dict[str, int]
    drift: Drift
    live: Scores | None


class ServiceCounts(BaseModel):
    uptime_seconds: float
    requests: int
    errors: int
    rows_predicted: int
    latency_ms: dict[str, float]


class ServiceMetrics(BaseModel):
    models: dict[str, ModelMetrics]
    load_errors: dict[str, str]
    service: ServiceCounts
