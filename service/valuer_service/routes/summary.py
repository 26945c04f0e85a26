"""The metrics as JSON."""

import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from valuer.inference.predictor import Predictor
from valuer.schemas.results import Scores
from valuer.store.describe import describe_scores
from valuer_service.monitoring.traffic import percentile
from valuer_service.state import AppState


def summary(state: AppState, live: Mapping[str, Scores]) -> dict[str, Any]:
    """The metrics as `/metrics` gives them in JSON."""
    snapshot = state.registry.snapshot
    models = {name: _model(state, p, live.get(name)) for name, p in snapshot.predictors.items()}
    return {"models": models, "load_errors": snapshot.failures, "service": _service(state)}


def _model(state: AppState, predictor: Predictor, live: Scores | None) -> dict[str, Any]:
    rows, warnings = state.usage.totals(predictor.name)
    return {
        **describe_scores(predictor.version, predictor.manifest),
        "rows_predicted": rows,
        "warnings": warnings,
        "drift": asdict(state.usage.drift(predictor)),
        "live": live and live.model_dump(include={"rows", "scores", "alerts"}),
    }


def _service(state: AppState) -> dict[str, Any]:
    routes = state.traffic.by_route().values()
    statuses = [pair for route in routes for pair in route.statuses.items()]
    buckets = np.sum([route.buckets for route in routes], axis=0)
    return {
        "uptime_seconds": time.time() - state.started,
        "requests": sum(count for _, count in statuses),
        "errors": sum(count for status, count in statuses if status >= 400),
        "rows_predicted": state.usage.all_rows(),
        "latency_ms": {
            "p50": 1e3 * percentile(buckets, 0.5),
            "p99": 1e3 * percentile(buckets, 0.99),
        },
    }
