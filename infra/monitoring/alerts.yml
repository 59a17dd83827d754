# What to do about each is in docs/runbook.md. They hold for the seven services and for `firedamp run`.
# Without ingest or the alert grader, gas raises no alarm. Without the event detector, it is not registered.
groups:
  - name: firedamp
    interval: 15s
    rules:
      - alert: FiredampAlarmPathDown
        expr: >
          absent(firedamp_lag_seconds{service="ingest"})
          or absent(firedamp_lag_seconds{service="event-detector"})
          or absent(firedamp_lag_seconds{service="alert-grader"})
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.service }} is running. Gas may raise no alarm, or go unrecorded."

      # Ingest and the grader get a tick each second. The detector has work whenever ingest takes readings.
      - alert: FiredampAlarmPathStalled
        expr: >
          (
            sum by (service) (firedamp_sites{service=~"ingest|alert-grader"}) > 0
            or (sum by (service) (firedamp_sites{service="event-detector"})
                and on () sum(rate(firedamp_frames_total{service="ingest"}[1m])) > 0)
          )
          unless sum by (service) (rate(firedamp_batch_seconds_count[1m])) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.service }} service stores nothing. Gas may raise no alarm, or go unrecorded."

      - alert: FiredampAlarmPathLate
        expr: max by (service) (firedamp_lag_seconds{service=~"ingest|event-detector|alert-grader"}) > 10
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.service }} service is {{ $value | humanizeDuration }} behind. Alarms are late."

      - alert: FiredampConsoleDown
        expr: absent(up{job="firedamp", component=~"reporting-api|all"} == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The control room can neither see nor acknowledge alarms.

      - alert: FiredampNoReadings
        expr: >
          sum(firedamp_sites{service="ingest"}) > 0
          unless sum(rate(firedamp_frames_total{service="ingest"}[5m])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No site has sent a reading for five minutes.

      - alert: FiredampAnalysisDown
        expr: >
          absent(firedamp_lag_seconds{service="risk-scorer"})
          or absent(firedamp_lag_seconds{service="forecaster"})
          or absent(firedamp_lag_seconds{service="dependency-analyzer"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "No {{ $labels.service }} is running. Limit alarms still sound."

      - alert: FiredampAnalysisLate
        expr: max by (service) (firedamp_lag_seconds{service=~"risk-scorer|forecaster|dependency-analyzer"}) > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.service }} service is {{ $value | humanizeDuration }} behind."

      # After a fault of its own, a stage tries again as seldom as every 30 s.
      - alert: FiredampRetrying
        expr: sum by (work) (rate(firedamp_retries_total[1m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The work called '{{ $labels.work }}' keeps failing."

      - alert: FiredampRestarting
        expr: changes(process_start_time_seconds{job="firedamp"}[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."

      - alert: FiredampReadingsDropped
        expr: sum(increase(firedamp_spool_dropped_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The queue of OPC UA readings is full, and its oldest are lost.

      # These two counters appear with their first count, which `increase` does not see.
      - alert: FiredampDeadLetters
        expr: >
          count by (service) (
            increase(firedamp_dead_letters_total[15m]) > 0
            or (firedamp_dead_letters_total > 0 unless last_over_time(firedamp_dead_letters_total[1h] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.service }} service has set malformed messages aside."

      - alert: FiredampUnknownMessages
        expr: >
          count by (service) (
            increase(firedamp_unknown_messages_total[15m]) > 0
            or (firedamp_unknown_messages_total > 0 unless last_over_time(firedamp_unknown_messages_total[1h] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.service }} service skips messages of a later release."
