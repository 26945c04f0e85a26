"""The metrics as JSON."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np

from valuer.description import describe_scores
from valuer.predictor import Predictor
from valuer_service.desk import Desk
from valuer_service.monitoring.traffic import percentile


def summary(desk: Desk) -> dict[str, Any]:
    catalogue = desk.registry.catalogue
    return {
        "models": {name: _model(desk, p) for name, p in catalogue.predictors.items()},
        "load_errors": catalogue.failures,
        "service": _service(desk),
    }


def _model(desk: Desk, predictor: Predictor) -> dict[str, Any]:
    rows, warnings = desk.usage.totals(predictor.name)
    return {
        **describe_scores(predictor.version, predictor.manifest),
        "rows_predicted": rows,
        "warnings": warnings,
        "drift": asdict(desk.usage.drift(predictor)),
    }


def _service(desk: Desk) -> dict[str, Any]:
    routes = desk.traffic.by_route().values()
    statuses = [pair for route in routes for pair in route.statuses.items()]
    buckets = np.sum([route.buckets for route in routes], axis=0)
    return {
        "uptime_seconds": time.time() - desk.started,
        "requests": sum(count for _, count in statuses),
        "errors": sum(count for status, count in statuses if status >= 400),
        "rows_predicted": desk.usage.all_rows(),
        "latency_ms": {
            "p50": 1e3 * percentile(buckets, 0.5),
            "p99": 1e3 * percentile(buckets, 0.99),
        },
    }
