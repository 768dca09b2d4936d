apiVersion: 1
providers:
  - name: skillbus
    type: file
    options:
      path: /etc/grafana/dashboards
