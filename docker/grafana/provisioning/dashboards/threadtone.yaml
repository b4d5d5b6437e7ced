apiVersion: 1

providers:
  - name: threadtone
    type: file
    options:
      path: /etc/grafana/dashboards
