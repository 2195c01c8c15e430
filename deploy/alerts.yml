# Prometheus rules. Every API process reports the same totals, hence max.
groups:
  - name: nightlearn
    rules:
      - alert: NightlearnAbsent
        expr: absent(nightlearn_ready)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No Nightlearn API answers its scrape."}
      - alert: NightlearnCannotSleep
        expr: max(nightlearn_ready) == 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "The database, Temporal or the worker is down. Run `nightlearn doctor`."}
      - alert: NightlearnProjectAlert
        expr: max by (kind) (nightlearn_alerts) > 0
        labels: {severity: warning}
        annotations: {summary: "A project has a {{ $labels.kind }} alert. Run `nightlearn learn alerts`."}
      - alert: NightlearnRequestsFail
        expr: sum(rate(nightlearn_http_request_seconds_count{status=~"429|5.."}[10m])) / sum(rate(nightlearn_http_request_seconds_count[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of requests fail or are turned away."}
      - alert: NightlearnRecordsRejected
        expr: sum(rate(nightlearn_records_total{result="rejected"}[1h])) / sum(rate(nightlearn_records_total[1h])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over 10% of records are rejected. The reply to each request says why."}
