"""The metrics as Prometheus text. No label takes its value from a request."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram

from valuer_service.desk import Desk
from valuer_service.monitoring.traffic import BUCKETS

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class _Collector:
    desk: Desk

    def collect(self) -> Iterator[Metric]:
        yield Gauge("valuer_start_time_seconds", "When the service started.", self.desk.started)
        for families in (_traffic, _versions, _usage, _drift):
            yield from families(self.desk)


def exposition(desk: Desk) -> bytes:
    return generate_latest(_Collector(desk))


def _traffic(desk: Desk) -> list[Metric]:
    requests = Counter("valuer_requests", "Requests answered.", labels=["route", "status"])
    latency = Histogram("valuer_request_duration_seconds", "Time to answer.", labels=["route"])
    edges = [*map(str, BUCKETS), "+Inf"]
    for route, traffic in desk.traffic.by_route().items():
        for status, count in traffic.statuses.items():
            requests.add_metric([route, str(status)], count)
        buckets = zip(edges, accumulate(traffic.buckets.tolist()), strict=True)
        latency.add_metric([route], list(buckets), traffic.seconds)
    return [requests, latency]


def _versions(desk: Desk) -> list[Metric]:
    version = Gauge("valuer_model_version", "The version served.", labels=["model"])
    score = Gauge("valuer_model_score", "Its scores on test rows.", labels=["model", "score"])
    failed = Gauge(
        "valuer_model_load_failed", "1 if the active version is broken.", labels=["model"]
    )
    catalogue = desk.registry.catalogue
    for name, predictor in catalogue.predictors.items():
        version.add_metric([name], predictor.version)
        for measure, value in predictor.manifest.test.items():
            if isinstance(value, float):
                score.add_metric([name, measure], value)
    for name in sorted({*catalogue.predictors, *catalogue.failures}):
        failed.add_metric([name], name in catalogue.failures)
    return [version, score, failed]


def _usage(desk: Desk) -> list[Metric]:
    rows = Counter("valuer_rows_predicted", "Rows answered.", labels=["model"])
    warnings = Counter("valuer_warnings", "Warnings given.", labels=["model", "code"])
    for name in desk.registry.catalogue.predictors:
        count, by_code = desk.usage.totals(name)
        rows.add_metric([name], count)
        for code, count in by_code.items():
            warnings.add_metric([name, code], count)
    return [rows, warnings]


def _drift(desk: Desk) -> list[Metric]:
    index = "Population stability index of {}, in recent rows against training."
    rows = Gauge("valuer_drift_rows", "Recent rows on which drift is measured.", labels=["model"])
    fields = Gauge("valuer_drift_psi", index.format("a field"), labels=["model", "field"])
    prediction = Gauge("valuer_prediction_drift_psi", index.format("the answer"), labels=["model"])
    for name, predictor in desk.registry.catalogue.predictors.items():
        drift = desk.usage.drift(predictor)
        rows.add_metric([name], drift.rows)
        if drift.prediction.psi is not None:
            prediction.add_metric([name], drift.prediction.psi)
        for field, shift in drift.fields.items():
            if shift.psi is not None:
                fields.add_metric([name, field], shift.psi)
    return [rows, fields, prediction]
