# For `promtool test rules`. Each timeline is 15 s a value, and lists every alert that fires, so a false one fails too.
rule_files: [../../infra/monitoring/alerts.yml]
evaluation_interval: 15s

tests:
  - name: A blip is no alert; lasting trouble is
    interval: 15s
    input_series:
      - &ingest {series: 'firedamp_lag_seconds{service="ingest"}', values: 0+0x160}
      - &event-detector {series: 'firedamp_lag_seconds{service="event-detector"}', values: 0+0x160}
      - &alert-grader {series: 'firedamp_lag_seconds{service="alert-grader"}', values: 0+0x160}
      - &risk-scorer {series: 'firedamp_lag_seconds{service="risk-scorer"}', values: 0+0x160}
      - &forecaster {series: 'firedamp_lag_seconds{service="forecaster"}', values: 0+0x160}
      - &dependency-analyzer {series: 'firedamp_lag_seconds{service="dependency-analyzer"}', values: 0+0x160}
      - &console {series: 'up{job="firedamp", component="reporting-api"}', values: 1+0x160}
      - {series: 'firedamp_retries_total{work="ingest"}', values: _x4 1 2 3+0x30 4+15x40}
      - {series: 'process_start_time_seconds{job="firedamp", instance="a"}', values: 1+0x20 2+0x20 3+0x4 4+0x40}
    promql_expr_test:
      - expr: &firing count by (alertname, service) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="FiredampRetrying"}', value: 1}
          - {labels: '{alertname="FiredampRestarting"}', value: 1}

  - name: Services die
    interval: 15s
    input_series:
      - *ingest
      - {series: 'firedamp_lag_seconds{service="event-detector"}', values: 0+0x20 stale}
      - *alert-grader
      - *risk-scorer
      - {series: 'firedamp_lag_seconds{service="forecaster"}', values: 0+0x20 stale}
      - *dependency-analyzer
      - {series: 'up{job="firedamp", component="reporting-api"}', values: 1+0x20 0+0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="FiredampAlarmPathDown", service="event-detector"}', value: 1}
          - {labels: '{alertname="FiredampConsoleDown"}', value: 1}
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="FiredampAlarmPathDown", service="event-detector"}', value: 1}
          - {labels: '{alertname="FiredampConsoleDown"}', value: 1}
          - {labels: '{alertname="FiredampAnalysisDown", service="forecaster"}', value: 1}

  - name: The detector stalls, and then the readings stop
    interval: 15s
    input_series:
      - *ingest
      - *event-detector
      - *alert-grader
      - *risk-scorer
      - *forecaster
      - *dependency-analyzer
      - *console
      - {series: 'firedamp_sites{service="ingest"}', values: 2+0x80}
      - {series: 'firedamp_sites{service="event-detector"}', values: 2+0x80}
      - {series: 'firedamp_batch_seconds_count{service="ingest"}', values: 0+15x80}
      - {series: 'firedamp_batch_seconds_count{service="event-detector"}', values: 0+15x20 300+0x60}
      - {series: 'firedamp_frames_total{service="ingest"}', values: 0+30x40 1200+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="FiredampAlarmPathStalled", service="event-detector"}', value: 1}
      - expr: *firing
        eval_time: 13m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="FiredampNoReadings"}', value: 1}

  - name: The database refuses writes, so the lag stands still at zero
    interval: 15s
    input_series:
      - *ingest
      - *event-detector
      - *alert-grader
      - *risk-scorer
      - *forecaster
      - *dependency-analyzer
      - *console
      - {series: 'firedamp_sites{service="alert-grader"}', values: 2+0x40}
      - {series: 'firedamp_batch_seconds_count{service="alert-grader"}', values: 0+15x20 300+0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="FiredampAlarmPathStalled", service="alert-grader"}', value: 1}

  - name: Stages fall behind
    interval: 15s
    input_series:
      - {series: 'firedamp_lag_seconds{service="ingest"}', values: 0+0x8 20+0x40}
      - *event-detector
      - *alert-grader
      - {series: 'firedamp_lag_seconds{service="risk-scorer"}', values: 0+0x8 45+0x40}
      - *forecaster
      - *dependency-analyzer
      - *console
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="FiredampAlarmPathLate", service="ingest"}', value: 1}
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="FiredampAlarmPathLate", service="ingest"}', value: 1}
          - {labels: '{alertname="FiredampAnalysisLate", service="risk-scorer"}', value: 1}

  - name: A single lost message is noticed, and then forgotten
    interval: 15s
    input_series:
      - *ingest
      - *event-detector
      - *alert-grader
      - *risk-scorer
      - *forecaster
      - *dependency-analyzer
      - *console
      - {series: 'firedamp_dead_letters_total{service="ingest"}', values: _x20 1+0x140}
      - {series: 'firedamp_unknown_messages_total{service="forecaster"}', values: _x20 1+0x140}
      - {series: 'firedamp_spool_dropped_total', values: 0+0x20 1+0x140}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="FiredampDeadLetters", service="ingest"}', value: 1}
          - {labels: '{alertname="FiredampUnknownMessages", service="forecaster"}', value: 1}
          - {labels: '{alertname="FiredampReadingsDropped"}', value: 1}
      - expr: *firing
        eval_time: 25m
        exp_samples: []
