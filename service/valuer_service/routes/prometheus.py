"""The metrics as Prometheus text. No label takes its value from a request."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram

from valuer.schemas.results import Scores
from valuer_service.monitoring.traffic import BUCKETS
from valuer_service.state import AppState

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class _Collector:
    state: AppState
    live: Mapping[str, Scores]

    def collect(self) -> Iterator[Metric]:
        yield Gauge("valuer_start_time_seconds", "When the service started.", self.state.started)
        for families in (_traffic, _versions, _usage, _drift):
            yield from families(self.state)
        yield from _live(self.live)


def exposition(state: AppState, live: Mapping[str, Scores]) -> bytes:
    """The metrics in Prometheus's text format."""
    return generate_latest(_Collector(state, live))


def _live(live: Mapping[str, Scores]) -> list[Metric]:
    rows = Gauge("valuer_live_rows", "Recent closed sales that are scored.", labels=["model"])
    score = Gauge("valuer_live_score", "The scores on those sales.", labels=["model", "score"])
    alerts = Gauge(
        "valuer_live_alerts", "Faults in level or coverage, beyond chance.", labels=["model"]
    )
    for name, live_scores in live.items():
        rows.add_metric([name], live_scores.rows)
        alerts.add_metric([name], len(live_scores.alerts))
        for measure, value in live_scores.scores.items():
            if isinstance(value, float):
                score.add_metric([name, measure], value)
    return [rows, score, alerts]


def _traffic(state: AppState) -> list[Metric]:
    requests = Counter("valuer_requests", "Requests answered.", labels=["route", "status"])
    latency = Histogram("valuer_request_duration_seconds", "Time to answer.", labels=["route"])
    edges = [*map(str, BUCKETS), "+Inf"]
    for route, traffic in state.traffic.by_route().items():
        for status, count in traffic.statuses.items():
            requests.add_metric([route, str(status)], count)
        buckets = zip(edges, accumulate(traffic.buckets.tolist()), strict=True)
        latency.add_metric([route], list(buckets), traffic.seconds)
    return [requests, latency]


def _versions(state: AppState) -> list[Metric]:
    version = Gauge("valuer_model_version", "The version served.", labels=["model"])
    score = Gauge("valuer_model_score", "Its scores on test rows.", labels=["model", "score"])
    failed = Gauge(
        "valuer_model_load_failed", "1 if the active version is broken.", labels=["model"]
    )
    snapshot = state.registry.snapshot
    for name, predictor in snapshot.predictors.items():
        version.add_metric([name], predictor.version)
        for measure, value in predictor.manifest.test.items():
            if isinstance(value, float):
                score.add_metric([name, measure], value)
    for name in sorted({*snapshot.predictors, *snapshot.failures}):
        failed.add_metric([name], name in snapshot.failures)
    return [version, score, failed]


def _usage(state: AppState) -> list[Metric]:
    rows = Counter("valuer_rows_predicted", "Rows answered.", labels=["model"])
    warnings = Counter("valuer_warnings", "Warnings given.", labels=["model", "code"])
    for name in state.registry.snapshot.predictors:
        count, by_code = state.usage.totals(name)
        rows.add_metric([name], count)
        for code, count in by_code.items():
            warnings.add_metric([name, code], count)
    return [rows, warnings]


def _drift(state: AppState) -> list[Metric]:
    index = "Population stability index of {}, in recent rows against training."
    rows = Gauge("valuer_drift_rows", "Recent rows on which drift is measured.", labels=["model"])
    fields = Gauge("valuer_drift_psi", index.format("a field"), labels=["model", "field"])
    prediction = Gauge("valuer_prediction_drift_psi", index.format("the answer"), labels=["model"])
    for name, predictor in state.registry.snapshot.predictors.items():
        drift = state.usage.drift(predictor)
        rows.add_metric([name], drift.rows)
        if drift.prediction.psi is not None:
            prediction.add_metric([name], drift.prediction.psi)
        for field, shift in drift.fields.items():
            if shift.psi is not None:
                fields.add_metric([name, field], shift.psi)
    return [rows, fields, prediction]
