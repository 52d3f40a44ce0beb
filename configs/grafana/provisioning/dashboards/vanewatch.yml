apiVersion: 1

providers:
  - name: vanewatch
    type: file
    options:
      path: /etc/grafana/dashboards
