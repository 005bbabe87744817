# docs/monitoring.md says what to do about each alert.
groups:
  - name: quality
    rules:
      - alert: FirstspinDrift
        expr: max by (signal) (firstspin_drift) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The lists got worse on {{ $labels.signal }}, and less listening is not why."

      - alert: FirstspinWorseThanChart
        expr: >-
          max by (signal) (firstspin_precision_gain_bound{bound="high"}) < 0
          and on (signal) max by (signal) (firstspin_scored_lists) >= 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The chart would do better on {{ $labels.signal }}."

      - alert: FirstspinRadioSkipped
        expr: max(firstspin_radio_drift) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The radio's tracks are skipped more, and another audience is not why.

      - alert: FirstspinRadioWorseThanControl
        expr: >-
          max by (segment) (
            firstspin_radio_control_difference{segment=~"all|newcomer", estimate="high"}
          ) < 0
          and on (segment) max by (segment) (firstspin_radio_tracks) >= 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The control group plays more tracks through (segment: {{ $labels.segment }})."

      - alert: FirstspinFitFailed
        expr: sum(increase(firstspin_fits_total{outcome="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A fit failed, and the last good model is still being served.

  - name: pipeline
    rules:
      # A service that is down has no target, or under `up` shares one, so `up` cannot tell.
      - record: service:firstspin_replicas:count
        expr: >-
          count by (service) (
            group by (service, instance) (firstspin_lag_records or firstspin_fit_seconds)
          )

      - alert: FirstspinServiceDown
        expr: >-
          absent(service:firstspin_replicas:count{service="gateway"})
          or absent(service:firstspin_replicas:count{service="descriptor"})
          or absent(service:firstspin_replicas:count{service="neighbor"})
          or absent(service:firstspin_replicas:count{service="recommender"})
          or absent(service:firstspin_replicas:count{service="listening"})
          or absent(service:firstspin_replicas:count{service="trainer"})
          or absent(service:firstspin_replicas:count{service="monitor"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} is running."

      - alert: FirstspinStalled
        expr: max by (service, topic) (firstspin_seconds_without_progress) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} makes no progress on {{ $labels.topic }}."

      - alert: FirstspinLagging
        expr: sum by (service, topic) (firstspin_lag_records) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is behind on {{ $labels.topic }}."

      - alert: FirstspinDeadLetters
        expr: sum by (service, topic) (increase(firstspin_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} could not process records of {{ $labels.topic }}."

  - name: store
    rules:
      - alert: FirstspinNoReplica
        expr: max(firstspin_redis_primaries_without_replica) > 0
        for: 2m # a failover leaves a primary alone until the old one is back
        labels: {severity: warning}
        annotations:
          summary: "Redis primaries that have lost their replicas: {{ $value }}."

      - alert: FirstspinErasureOverdue
        expr: max(firstspin_erasure_overdue_seconds) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Erased data is still on Redis's disk, past its deadline.
