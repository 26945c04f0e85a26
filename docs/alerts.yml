# Prometheus alert rules for Valuer. List this file under `rule_files`.
groups:
  - name: valuer
    rules:
      - alert: ValuerLiveAccuracy
        expr: max by (model) (valuer_live_alerts) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The level or the coverage of {{ $labels.model }} has moved by more than chance."
          description: "Read /models/{{ $labels.model }}/accuracy, and consider `valuer update`."
      - alert: ValuerNotLogging
        expr: sum(rate(valuer_warnings_total{code="not_logged"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Valuations are not reaching the log. Check its database."
      - alert: ValuerModelBroken
        expr: max by (model) (valuer_model_load_failed) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The active version of {{ $labels.model }} does not load. Activate another."
      - alert: ValuerDrift
        expr: max by (model, field) (valuer_drift_psi) > 0.25
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.field }} in the rows sent to {{ $labels.model }} is unlike training."
      - alert: ValuerRefusing
        expr: sum(rate(valuer_requests_total{status=~"5.."}[5m])) > 0.01 * sum(rate(valuer_requests_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of requests fail. A model may be broken, or the queue full."
