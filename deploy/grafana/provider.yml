apiVersion: 1
providers:
  - name: Flawline
    type: file
    options: { path: /etc/grafana/dashboards }
