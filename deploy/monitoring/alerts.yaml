# Every router gives the same gauges, so those take max. Counters are each router's own, and are summed.
groups:
  - name: skillbus
    rules:
      - alert: SkillbusNoRouter
        expr: absent(skillbus_router_workers)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No router answers, so requests are stored and do not start.

      - alert: SkillbusNoWorker
        expr: max(skillbus_router_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The routers hear from no worker. The workers or NATS are down.

      - alert: SkillbusRefusingRequests
        expr: min(skillbus_router_accepting) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Storage is nearly full, so new requests are refused.

      - alert: SkillbusStorageFilling
        expr: predict_linear(min(skillbus_router_storage_free_bytes)[6h:5m], 24 * 3600) < 1024 ^ 3
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At this rate, under 1 GiB of storage is left in a day.

      - alert: SkillbusQueueStalled
        expr: |
          max by (namespace, queue) (skillbus_router_queue_depth) > 0
          unless on (namespace)
          label_replace(sum by (skill) (rate(skillbus_router_attempts_total[15m])) > 0, "namespace", "$1", "skill", "(.*)/.*")
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Steps wait in {{ $labels.namespace }} on the queue {{ $labels.queue }}, and none finishes.

      - alert: SkillbusQueueDeep
        expr: max by (namespace, queue) (skillbus_router_queue_depth) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The queue {{ $labels.queue }} in {{ $labels.namespace }} needs more workers.

      - alert: SkillbusBacklog
        expr: max by (caller, kind) (skillbus_router_backlog) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} of the caller {{ $labels.caller }} pile up.

      - alert: SkillbusStepNeedsReview
        # The series begins at 1 with a router's first review, which increase() does not see.
        expr: |
          sum(increase(skillbus_router_waits_total{kind="review"}[30m])) > 0
          or sum(skillbus_router_waits_total{kind="review"} unless last_over_time(skillbus_router_waits_total[1h] offset 30m))
        labels: {severity: warning}
        annotations:
          summary: A side effect may or may not have happened. See `skillbus runs list --status needs_review`.

      - alert: SkillbusRunsFailing
        expr: |
          sum(increase(skillbus_router_runs_ended_total{status="failed"}[10m])) > 5
          > 0.1 * sum(increase(skillbus_router_runs_ended_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the runs fail.

      - alert: SkillbusModelOutage
        expr: sum(rate(skillbus_router_decider_outages_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls of the model keep failing, so requests in words wait.

      - alert: SkillbusSlowTrace
        expr: histogram_quantile(0.99, sum by (le) (rate(skillbus_router_append_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Storing a record takes over a second. Look at the disks of NATS.
