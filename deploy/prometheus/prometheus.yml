global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  # Each station has tokens of its own, and so needs an entry of its own. The rules select by the label `job`.
  - job_name: line-1
    authorization:
      credentials_file: /run/secrets/flawline-token
    static_configs:
      - targets: [station:8000]
        labels: { job: flawline, instance: Line 1 }
