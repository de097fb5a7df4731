apiVersion: 1
providers:
  - {name: gpusight, folder: gpusight, type: file, options: {path: "@DIR@/grafana/dashboards"}}
