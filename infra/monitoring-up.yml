# Watches `firstspin up`, which listens on the host's loopback address, so these join it there:
#
#   docker compose -f infra/monitoring.yml -f infra/monitoring-up.yml up

name: firstspin-monitoring

services:
  prometheus:
    network_mode: host
    ports: !reset []
    command:
      - --config.file=/etc/firstspin/embedded.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=127.0.0.1:9090

  alertmanager:
    network_mode: host
    ports: !reset []
    command: ["--web.listen-address=127.0.0.1:9093"]

  grafana:
    network_mode: host
    ports: !reset []
    environment:
      PROMETHEUS_URL: http://127.0.0.1:9090
      GF_SERVER_HTTP_ADDR: 127.0.0.1
