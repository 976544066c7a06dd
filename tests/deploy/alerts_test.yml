# For `promtool test rules`. A healthy line raises nothing, and a sick one each alert.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="flawline",instance="well"}', values: 1x20 }
      - { series: 'up{job="flawline",instance="sick"}', values: 0x20 }
      - { series: 'flawline_ready{instance="well"}', values: 1 0 1x18 }
      - { series: 'flawline_ready{instance="sick"}', values: 0x20 }
      - { series: 'flawline_challenges_total{instance="well",verdict="reject"}', values: 0+1x20 }
      - { series: 'flawline_challenges_total{instance="sick",verdict="pass"}', values: 0x15 1x5 }
      - { series: 'flawline_parts_total{instance="well",verdict="pass"}', values: 0+1000x20 }
      - { series: 'flawline_parts_total{instance="well",verdict="error"}', values: 0+1x20 }
      - { series: 'flawline_parts_total{instance="sick",verdict="pass"}', values: 0+1000x20 }
      - { series: 'flawline_parts_total{instance="sick",verdict="error"}', values: 0+20x20 }
      - { series: 'flawline_missed_deadlines_total{instance="well"}', values: 3x20 }
      - { series: 'flawline_overloads_total{instance="well"}', values: 0x20 }
      - { series: 'flawline_missed_deadlines_total{instance="sick"}', values: 0x20 }
      - { series: 'flawline_overloads_total{instance="sick"}', values: 0+1x20 }
      - { series: 'flawline_alarms{instance="well"}', values: 0x18 1 1 }
      - { series: 'flawline_alarms{instance="sick"}', values: 1x20 }
      - { series: 'flawline_restarts_total{instance="well"}', values: 0x10 1x10 }
      - { series: 'flawline_restarts_total{instance="sick"}', values: 0+1x20 }
      - { series: 'flawline_dropped_images_total{instance="well"}', values: 5x20 }
      - { series: 'flawline_dropped_images_total{instance="sick"}', values: 0+1x20 }
      - { series: 'flawline_stage_latency_seconds_bucket{instance="well",stage="sync",le="0.01"}', values: 0+9x20 }
      - { series: 'flawline_stage_latency_seconds_bucket{instance="well",stage="sync",le="+Inf"}', values: 0+9x20 }
      - { series: 'flawline_stage_latency_seconds_bucket{instance="sick",stage="sync",le="0.1"}', values: 0+1x20 }
      - { series: 'flawline_stage_latency_seconds_bucket{instance="sick",stage="sync",le="+Inf"}', values: 0+9x20 }
      - { series: 'flawline_plant_backlog{instance="well"}', values: 0x10 5000x5 7x5 }
      - { series: 'flawline_plant_backlog{instance="sick"}', values: 2000+100x20 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{instance="sick"}', value: 10 }]
