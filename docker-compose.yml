# Cluster mode on one machine. Copy .env.example to .env, fill it in, and run `docker compose up`.
name: firstspin

include:
  - infra/monitoring.yml

x-firstspin: &firstspin
  build:
    context: .
    dockerfile: infra/Dockerfile
    args:
      DESCRIPTOR: ${FIRSTSPIN_DESCRIPTOR:-cs}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment: &environment
    FIRSTSPIN_HOST: 0.0.0.0 # inside the container; only `ports` reach this machine
    FIRSTSPIN_DATA: /data
    FIRSTSPIN_AVATAR_FOLDER: "" # a path of this machine, which only the descriptor is given
    FIRSTSPIN_REDIS_URL: redis://redis:6379
    FIRSTSPIN_KAFKA_BROKERS: kafka:19092
    FIRSTSPIN_KAFKA_CREATE_TOPICS: "false"

x-service: &service
  <<: *firstspin
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: ["firstspin:/data"]
  depends_on:
    redis: { condition: service_healthy }
    topics: { condition: service_completed_successfully }
  healthcheck: &readiness
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9100/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 3m # the first start compiles kernels

services:
  gateway:
    <<: *service
    command: [run, gateway, --port, "8000"]
    environment:
      <<: *environment
      FIRSTSPIN_API_KEY: ${FIRSTSPIN_API_KEY:?copy .env.example to .env and set it there}
    ports: ["127.0.0.1:${FIRSTSPIN_PORT:-8000}:8000"]
    healthcheck:
      <<: *readiness
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]

  descriptor:
    <<: *service
    command: [run, descriptor, --port, "9100"]
    environment:
      <<: *environment
      FIRSTSPIN_AVATAR_FOLDER: ${FIRSTSPIN_AVATAR_FOLDER:+/avatars}
    volumes:
      - firstspin:/data
      - type: bind
        source: ${FIRSTSPIN_AVATAR_FOLDER:-/dev/null} # a mount cannot be left out
        target: /avatars
        read_only: true

  neighbor:
    <<: *service
    command: [run, neighbor, --port, "9100"]

  recommender:
    <<: *service
    command: [run, recommender, --port, "9100"]

  listening:
    <<: *service
    command: [run, listening, --port, "9100"]

  trainer:
    <<: *service
    command: [run, trainer, --port, "9100"]

  monitor:
    <<: *service
    command: [run, monitor, --port, "9100"]

  topics:
    <<: *firstspin
    command: [topics, --create]
    restart: on-failure:5
    depends_on:
      kafka: { condition: service_healthy }

  redis:
    image: redis:8.10.1
    # Only with "always" is a write on disk before Redis answers it.
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --aof-load-truncated, "no", --save, "", --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, dbsize] # refused while the AOF loads
      interval: 5s
      start_period: 5m

  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: SERVICES://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: SERVICES://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SERVICES:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"] # for producers on this machine
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 2m

volumes:
  firstspin:
  kafka:
  redis:
