# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: nightlearn_ready, values: "1+0x5 0+0x20"}
      - {series: 'nightlearn_alerts{kind="backlog"}', values: "0+0x5 1+0x20"}
    alert_rule_test:
      - {eval_time: 10m, alertname: NightlearnCannotSleep}
      - eval_time: 20m
        alertname: NightlearnCannotSleep
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The database, Temporal or the worker is down. Run `nightlearn doctor`."}
      - {eval_time: 3m, alertname: NightlearnProjectAlert}
      - eval_time: 10m
        alertname: NightlearnProjectAlert
        exp_alerts:
          - exp_labels: {severity: warning, kind: backlog}
            exp_annotations: {summary: "A project has a backlog alert. Run `nightlearn learn alerts`."}
