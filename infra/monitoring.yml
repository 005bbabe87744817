# Prometheus, Grafana and Alertmanager. docker-compose.yml includes this file.
# To watch `firstspin up` instead, add monitoring-up.yml.

x-healthcheck: &healthcheck
  interval: 10s
  timeout: 5s
  retries: 12

services:
  prometheus:
    image: prom/prometheus:v3.14.0
    restart: unless-stopped
    command:
      - --config.file=/etc/firstspin/cluster.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    volumes:
      - ./prometheus:/etc/firstspin:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    image: prom/alertmanager:v0.34.0
    restart: unless-stopped
    # Given this file first, compose would look for .env only in infra/.
    env_file:
      - path: ../.env
        required: false
    environment:
      EXPORTED_WEBHOOK_URL: ${ALERT_WEBHOOK_URL:-}
      FIRSTSPIN_API_KEY: ""
      FIRSTSPIN_READ_KEY: ""
    # Its configuration cannot read a variable, but it can read a file.
    entrypoint:
      - /bin/sh
      - -c
      - >-
        printf %s "$${EXPORTED_WEBHOOK_URL:-$$ALERT_WEBHOOK_URL}" > /alertmanager/webhook-url &&
        exec /bin/alertmanager --config.file=/etc/firstspin/alertmanager.yml
        --storage.path=/alertmanager --cluster.listen-address= "$$@"
      - alertmanager
    volumes:
      - ./alertmanager:/etc/firstspin:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    image: grafana/grafana:13.2.0
    restart: unless-stopped
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      # There is no account, and so no password. Like /metrics, it shows no personal data.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/firstspin/dashboards/quality.json
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/firstspin/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  prometheus:
  alertmanager:
