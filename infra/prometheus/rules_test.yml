# promtool test rules infra/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: drift fires once for all replicas, and not for no data
    interval: 1m
    input_series:
      - {series: 'firstspin_drift{signal="discovery", instance="a"}', values: 0x4 1x5}
      - {series: 'firstspin_drift{signal="discovery", instance="b"}', values: 0x4 1x5}
      - {series: 'firstspin_drift{signal="precision", instance="a"}', values: NaN NaN NaN NaN NaN NaN NaN NaN NaN}
    alert_rule_test:
      - {eval_time: 4m, alertname: FirstspinDrift}
      - eval_time: 8m
        alertname: FirstspinDrift
        exp_alerts:
          - exp_labels: {severity: warning, signal: discovery}
            exp_annotations:
              summary: The lists got worse on discovery, and less listening is not why.

  - name: losing to the chart takes an interval below zero, on enough lists
    interval: 1m
    input_series:
      - {series: 'firstspin_precision_gain_bound{signal="precision", bound="low"}', values: -0.3x90}
      - series: 'firstspin_precision_gain_bound{signal="precision", bound="high"}'
        values: 0.1x44 -0.1x45
      - {series: 'firstspin_scored_lists{signal="precision"}', values: 5000x90}
      - {series: 'firstspin_precision_gain_bound{signal="discovery", bound="high"}', values: -0.1x90}
      - {series: 'firstspin_scored_lists{signal="discovery"}', values: 40x90}
    alert_rule_test:
      - {eval_time: 40m, alertname: FirstspinWorseThanChart}
      - eval_time: 80m
        alertname: FirstspinWorseThanChart
        exp_alerts:
          - exp_labels: {severity: warning, signal: precision}
            exp_annotations: {summary: The chart would do better on precision.}

  - name: a failed fit fires, and good ones do not
    interval: 1m
    input_series:
      - {series: 'firstspin_fits_total{outcome="done"}', values: 0+1x30}
      - {series: 'firstspin_fits_total{outcome="failed"}', values: 0x9 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: FirstspinFitFailed}
      - eval_time: 11m
        alertname: FirstspinFitFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A fit failed, and the last good model is still being served.

  - name: a service is down when its last replica is
    interval: 1m
    input_series:
      - {series: 'firstspin_lag_records{service="gateway"}', values: 0x20}
      - {series: 'firstspin_lag_records{service="descriptor"}', values: 0x20}
      - {series: 'firstspin_lag_records{service="recommender"}', values: 0x20}
      - {series: 'firstspin_lag_records{service="listening"}', values: 0x20}
      - {series: 'firstspin_lag_records{service="monitor"}', values: 0x20}
      - {series: 'firstspin_fit_seconds{service="trainer"}', values: 3x20}
      - {series: 'firstspin_lag_records{service="neighbor", instance="a"}', values: 0x2 stale}
      - {series: 'firstspin_lag_records{service="neighbor", instance="b"}', values: 0x10 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: FirstspinServiceDown}
      - eval_time: 15m
        alertname: FirstspinServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, service: neighbor}
            exp_annotations: {summary: No replica of neighbor is running.}

  - name: a stall fires, and an idle consumer does not
    interval: 1m
    input_series:
      - series: 'firstspin_seconds_without_progress{service="listening", topic="listening-events"}'
        values: 0x4 60+60x10
      - series: 'firstspin_seconds_without_progress{service="monitor", topic="user-deleted"}'
        values: 0.4x15
    alert_rule_test:
      - {eval_time: 6m, alertname: FirstspinStalled}
      - eval_time: 10m
        alertname: FirstspinStalled
        exp_alerts:
          - exp_labels: {severity: critical, service: listening, topic: listening-events}
            exp_annotations: {summary: listening makes no progress on listening-events.}

  - name: lasting lag fires, and a burst does not
    interval: 1m
    input_series:
      - series: 'firstspin_lag_records{service="listening", topic="listening-events"}'
        values: 50000x5 0x4 2000x15
    alert_rule_test:
      - {eval_time: 12m, alertname: FirstspinLagging}
      - eval_time: 22m
        alertname: FirstspinLagging
        exp_alerts:
          - exp_labels: {severity: warning, service: listening, topic: listening-events}
            exp_annotations: {summary: listening is behind on listening-events.}

  - name: a new dead letter fires, and an old one does not
    interval: 1m
    input_series:
      - series: 'firstspin_dead_letters_total{service="descriptor", topic="avatar-uploaded"}'
        values: 0x4 1x25
    alert_rule_test:
      - eval_time: 6m
        alertname: FirstspinDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, service: descriptor, topic: avatar-uploaded}
            exp_annotations: {summary: descriptor could not process records of avatar-uploaded.}
      - {eval_time: 25m, alertname: FirstspinDeadLetters}

  - name: the skip alarm fires within two minutes, once for all replicas, and not for no data
    interval: 1m
    input_series:
      - {series: 'firstspin_radio_drift{instance="a"}', values: NaN NaN NaN 0 0 1x5}
      - {series: 'firstspin_radio_drift{instance="b"}', values: NaN NaN NaN 0 0 1x5}
    alert_rule_test:
      - {eval_time: 2m, alertname: FirstspinRadioSkipped}
      - {eval_time: 4m, alertname: FirstspinRadioSkipped}
      - eval_time: 6m
        alertname: FirstspinRadioSkipped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The radio's tracks are skipped more, and another audience is not why.

  - name: losing to the control group takes an interval below zero, on enough tracks
    interval: 1m
    input_series:
      - series: 'firstspin_radio_control_difference{segment="all", estimate="low"}'
        values: -0.2x90
      - series: 'firstspin_radio_control_difference{segment="all", estimate="high"}'
        values: 0.1x44 -0.1x45
      - {series: 'firstspin_radio_tracks{segment="all"}', values: 5000x90}
      - series: 'firstspin_radio_control_difference{segment="newcomer", estimate="high"}'
        values: -0.1x90
      - {series: 'firstspin_radio_tracks{segment="newcomer"}', values: 40x90}
    alert_rule_test:
      - {eval_time: 40m, alertname: FirstspinRadioWorseThanControl}
      - eval_time: 80m
        alertname: FirstspinRadioWorseThanControl
        exp_alerts:
          - exp_labels: {severity: warning, segment: all}
            exp_annotations:
              summary: "The control group plays more tracks through (segment: all)."

  - name: a primary that stays without a replica fires, and a quick failover does not
    interval: 1m
    input_series:
      - {series: 'firstspin_redis_primaries_without_replica{instance="a"}', values: 0 1 1 0x2 2x5}
      - {series: 'firstspin_redis_primaries_without_replica{instance="b"}', values: 0x11}
    alert_rule_test:
      - {eval_time: 2m, alertname: FirstspinNoReplica}
      - eval_time: 9m
        alertname: FirstspinNoReplica
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Redis primaries that have lost their replicas: 2."}

  - name: an overdue erasure fires until the file has been rewritten
    interval: 1m
    input_series:
      - {series: firstspin_erasure_overdue_seconds, values: 0x4 60+60x4 0x4}
    alert_rule_test:
      - {eval_time: 4m, alertname: FirstspinErasureOverdue}
      - eval_time: 7m
        alertname: FirstspinErasureOverdue
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Erased data is still on Redis's disk, past its deadline."}
      - {eval_time: 12m, alertname: FirstspinErasureOverdue}
