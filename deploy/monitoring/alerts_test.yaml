# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: one router of two stops, then the other
    interval: 1m
    input_series:
      - {series: 'skillbus_router_workers{instance="a"}', values: 2x5 stale}
      - {series: 'skillbus_router_workers{instance="b"}', values: 2x10 0x5 stale}
    alert_rule_test:
      - {alertname: SkillbusNoRouter, eval_time: 10m}
      - {alertname: SkillbusNoWorker, eval_time: 10m}
      - alertname: SkillbusNoWorker
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The routers hear from no worker. The workers or NATS are down.
      - alertname: SkillbusNoRouter
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No router answers, so requests are stored and do not start.

  - name: storage is level, then fills
    interval: 1m
    input_series:
      - {series: 'skillbus_router_storage_free_bytes', values: 5e9x360 5e9-1e7x240}
      - {series: 'skillbus_router_accepting{instance="a"}', values: 1x590 0x10}
      - {series: 'skillbus_router_accepting{instance="b"}', values: 1x600}
    alert_rule_test:
      - {alertname: SkillbusStorageFilling, eval_time: 6h}
      - {alertname: SkillbusRefusingRequests, eval_time: 9h}
      - alertname: SkillbusStorageFilling
        eval_time: 10h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: At this rate, under 1 GiB of storage is left in a day.
      - alertname: SkillbusRefusingRequests
        eval_time: 10h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Storage is nearly full, so new requests are refused.

  - name: two routers report the same queues and backlogs
    interval: 1m
    input_series:
      - {series: 'skillbus_router_queue_depth{instance="a", namespace="sales", queue="q"}', values: 600x20 1500x20}
      - {series: 'skillbus_router_queue_depth{instance="b", namespace="sales", queue="q"}', values: 600x20 1500x20}
      - {series: 'skillbus_router_queue_depth{instance="a", namespace="mail", queue="q"}', values: 3x40}
      - {series: 'skillbus_router_queue_depth{instance="a", namespace="idle", queue="q"}', values: 0x40}
      - {series: 'skillbus_router_attempts_total{skill="sales/query", outcome="succeeded"}', values: 0+50x40}
      - {series: 'skillbus_router_attempts_total{skill="mail/send", outcome="succeeded"}', values: 7x40}
      - {series: 'skillbus_router_backlog{instance="a", caller="shop", kind="decisions"}', values: 600x20 1500x20}
      - {series: 'skillbus_router_backlog{instance="b", caller="shop", kind="decisions"}', values: 600x20 1500x20}
    alert_rule_test:
      - {alertname: SkillbusQueueStalled, eval_time: 10m}
      - alertname: SkillbusQueueStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: mail, queue: q}
            exp_annotations:
              summary: Steps wait in mail on the queue q, and none finishes.
      - {alertname: SkillbusQueueDeep, eval_time: 20m}
      - alertname: SkillbusQueueDeep
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sales, queue: q}
            exp_annotations:
              summary: The queue q in sales needs more workers.
      - {alertname: SkillbusBacklog, eval_time: 20m}
      - alertname: SkillbusBacklog
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, caller: shop, kind: decisions}
            exp_annotations:
              summary: The decisions of the caller shop pile up.

  - name: a first review, and a second
    interval: 1m
    input_series:
      - {series: 'skillbus_router_waits_total{kind="review"}', values: _x10 1x60 2x10}
      - {series: 'skillbus_router_waits_total{kind="approval"}', values: 0+1x80}
    alert_rule_test:
      - {alertname: SkillbusStepNeedsReview, eval_time: 5m}
      - alertname: SkillbusStepNeedsReview
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A side effect may or may not have happened. See `skillbus runs list --status needs_review`.
      - {alertname: SkillbusStepNeedsReview, eval_time: 60m}
      - alertname: SkillbusStepNeedsReview
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A side effect may or may not have happened. See `skillbus runs list --status needs_review`.

  - name: few runs fail, then many
    interval: 1m
    input_series:
      - {series: 'skillbus_router_runs_ended_total{status="succeeded"}', values: 0+100x60}
      - {series: 'skillbus_router_runs_ended_total{status="failed"}', values: 0+2x30 60+30x30}
    alert_rule_test:
      - {alertname: SkillbusRunsFailing, eval_time: 30m}
      - alertname: SkillbusRunsFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over a tenth of the runs fail.

  - name: the model fails once, then for long
    interval: 1m
    input_series:
      - {series: 'skillbus_router_decider_outages_total', values: 0 1x20 1+4x20}
    alert_rule_test:
      - {alertname: SkillbusModelOutage, eval_time: 12m}
      - alertname: SkillbusModelOutage
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Calls of the model keep failing, so requests in words wait.

  - name: appends turn slow
    interval: 1m
    input_series:
      - {series: 'skillbus_router_append_seconds_bucket{le="0.4096"}', values: 0+100x20 2000x20}
      - {series: 'skillbus_router_append_seconds_bucket{le="1.6384"}', values: 0+100x41}
      - {series: 'skillbus_router_append_seconds_bucket{le="+Inf"}', values: 0+100x41}
    alert_rule_test:
      - {alertname: SkillbusSlowTrace, eval_time: 20m}
      - alertname: SkillbusSlowTrace
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Storing a record takes over a second. Look at the disks of NATS.
