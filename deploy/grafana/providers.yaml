apiVersion: 1
providers:
  - name: Cytomill
    type: file
    options:
      path: /etc/grafana/dashboards
