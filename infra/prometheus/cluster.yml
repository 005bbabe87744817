# For docker-compose.yml. A service's name resolves to each of its replicas.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: firstspin
    dns_sd_configs:
      - names: [gateway]
        type: A
        port: 8000
      - names: [descriptor, neighbor, recommender, listening, trainer, monitor]
        type: A
        port: 9100
