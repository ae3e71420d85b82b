# For `promtool test rules`: a healthy node raises nothing, and a troubled one what it should.
rule_files: [../deploy/prometheus-alerts.yaml]

tests:
  - interval: 1m
    input_series:
      - { series: 'levee_request_seconds_count{instance="well"}', values: 0+6000x30 }
      - { series: 'levee_request_errors_total{instance="well",code="not_found"}', values: 0+600x30 }
      - { series: 'levee_hottest_channel_ratio{instance="well"}', values: 1x30 }
      - { series: 'levee_message_reads_total{instance="well"}', values: 0+60x30 }
      - { series: 'levee_ring_members_up{instance="well"}', values: 3x30 }
      - { series: 'levee_outbox_failures_total{instance="well",step="enqueue"}', values: 2x30 }
      - { series: 'levee_search_indexing_failures_total{instance="well"}', values: 2x30 }

      - { series: 'levee_request_seconds_count{instance="ill"}', values: 0+6000x30 }
      - { series: 'levee_request_errors_total{instance="ill",code="unknown"}', values: 0+600x30 }
      - { series: 'levee_hottest_channel_ratio{instance="ill"}', values: 0.9x30 }
      - { series: 'levee_message_reads_total{instance="ill"}', values: 0+600000x30 }
      - { series: 'levee_ring_members_up{instance="ill"}', values: 3x10 2x20 }
      - { series: 'levee_outbox_failures_total{instance="ill",step="enqueue"}', values: 0+12x30 }
      - { series: 'levee_search_indexing_failures_total{instance="ill"}', values: 0+20x30 }

      - { series: 'levee_jobs_total{event="enqueued"}', values: 0+100x30 }
      - { series: 'levee_jobs_total{event="leased"}', values: 0x30 }

    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="LeveeStoreFailing",instance="ill"}', value: 1 }
          - { labels: '{alertname="LeveeHotChannel",instance="ill"}', value: 1 }
          - { labels: '{alertname="LeveeIndexingFailing",instance="ill"}', value: 1 }
          - { labels: '{alertname="LeveeRingIncomplete",instance="ill"}', value: 1 }
          - { labels: '{alertname="LeveeOutboxFailing",instance="ill"}', value: 1 }
          - { labels: '{alertname="LeveeNoWorkers"}', value: 1 }
