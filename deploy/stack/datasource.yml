apiVersion: 1
datasources:
  - {name: Prometheus, uid: gpusight-prometheus, type: prometheus, access: proxy, url: "@PROMETHEUS@", isDefault: true}
