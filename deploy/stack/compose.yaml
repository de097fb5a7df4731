# On the host's network, so that both reach the hub on loopback.
services:
  prometheus:
    image: prom/prometheus
    network_mode: host
    user: "@USER@"
    restart: unless-stopped
    volumes: ["@DIR@:@DIR@"]
    command: ["--config.file=@DIR@/prometheus.yml", "--storage.tsdb.path=@DIR@/prometheus-data", "--web.listen-address=127.0.0.1:9090"]
  grafana:
    image: grafana/grafana
    network_mode: host
    user: "@USER@"
    restart: unless-stopped
    volumes: ["@DIR@:@DIR@"]
    environment:
      GF_PATHS_CONFIG: "@DIR@/grafana.ini"
      GF_PATHS_DATA: "@DIR@/grafana-data"
      GF_PATHS_PROVISIONING: "@DIR@/grafana/provisioning"
