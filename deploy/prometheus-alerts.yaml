# Alert rules for Levee, scraped as the job "levee". The thresholds are a starting point.
# Where Levee has tokens, give Prometheus one that has only the scope `metrics`.
groups:
  - name: levee
    rules:
      - alert: LeveeDown
        expr: up{job="levee"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} can't be scraped"

      - alert: LeveeStoreFailing
        expr: |
          sum by (instance) (rate(levee_request_errors_total{code=~"unavailable|unknown"}[5m]))
            / sum by (instance) (rate(levee_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Over 1% of the requests to {{ $labels.instance }} fail in a store or a peer"

      - alert: LeveeShedding
        expr: |
          sum by (instance) (rate(levee_request_errors_total{code="resource_exhausted"}[5m])) > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is shedding load: see `levee top` for whose"

      - alert: LeveeSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, operation, le) (
            rate(levee_request_seconds_bucket{operation=~"ListMessages|SendMessage|EnqueueJobs"}[5m])
          )) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "p99 of {{ $labels.operation }} on {{ $labels.instance }} is over 250 ms"

      - alert: LeveeHotChannel
        expr: |
          levee_hottest_channel_ratio > 0.5 and rate(levee_message_reads_total[5m]) > 1000
        for: 5m
        labels: { severity: info }
        annotations:
          summary: "One channel takes most of {{ $labels.instance }}: `levee top` names it"

      - alert: LeveeJobsWaiting
        expr: |
          histogram_quantile(0.5, sum by (le) (rate(levee_job_wait_seconds_bucket[5m]))) >= 60
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Most jobs wait over a minute: `levee top` shows whether one account's or all"

      - alert: LeveeNoWorkers
        expr: |
          sum(rate(levee_jobs_total{event="enqueued"}[10m])) > 0
            and sum(rate(levee_jobs_total{event="leased"}[10m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Jobs are being enqueued, and none is leased

      - alert: LeveeJobsDying
        expr: sum(increase(levee_jobs_total{event="died"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Jobs have used up their attempts: see Dead jobs in the console"

      - alert: LeveeOutboxFailing
        expr: sum by (instance, step) (rate(levee_outbox_failures_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Messages' jobs are held up on {{ $labels.instance }}: its log says why"

      - alert: LeveeIndexingFailing
        expr: rate(levee_search_indexing_failures_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} can't update its search index: its log says why"

      - alert: LeveeQueueDamaged
        expr: increase(levee_queue_damage_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has met a damaged record: its log says what was lost"

      - alert: LeveeRingIncomplete
        expr: levee_ring_members_up < max_over_time(levee_ring_members_up[1h])
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has lost a peer: see `levee ring`"

      - alert: LeveeMigrationNotMending
        expr: levee_migration_missed_writes > 0 or levee_migration_mismatches > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The two stores of a migration differ: see `levee migrate status`"
