groups:
  - name: flawline
    rules:
      - alert: StationDown
        expr: up{job="flawline"} == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} does not answer" }
      - alert: StationNotReady
        expr: flawline_ready == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} can't inspect parts; its /readyz says why" }
      - alert: KnownBadPartPassed
        expr: increase(flawline_challenges_total{verdict="pass"}[10m]) > 0
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} passed a known-bad part" }
      - alert: PartsNotInspected
        expr: >
          sum by (instance) (rate(flawline_parts_total{verdict="error"}[5m]))
          / sum by (instance) (rate(flawline_parts_total[5m])) > 0.01
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} ejects more than 1% of its parts uninspected" }
      - alert: DeadlinesMissed
        expr: increase(flawline_missed_deadlines_total[5m]) + increase(flawline_overloads_total[5m]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has had parts that it could not inspect in time" }
      - alert: StationAlarm
        expr: flawline_alarms > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has an alarm that nobody has dealt with" }
      - alert: ProcessKeepsRestarting
        expr: increase(flawline_restarts_total[15m]) > 3
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} keeps replacing its {{ $labels.process }}" }
      - alert: ImagesNotKept
        expr: increase(flawline_dropped_images_total[10m]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} drops images; its disk is full or slow" }
      - alert: SlowDisk
        expr: histogram_quantile(0.99, rate(flawline_stage_latency_seconds_bucket{stage="sync"}[5m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} waits more than 50 ms for its disk" }
      - alert: PlantHistoryBehind
        expr: flawline_plant_backlog > 1000
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has verdicts that the plant's database lacks" }
