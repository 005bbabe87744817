# Puts a Redis Cluster of three primaries, each with a replica, in the place of the one Redis:
#
#   docker compose -f docker-compose.yml -f infra/redis-cluster.yml up --build --wait

x-node: &node
  image: redis:8.10.1
  command: >-
    redis-server --cluster-enabled yes --cluster-node-timeout 5000 --appendonly yes
    --appendfsync always --aof-load-truncated no --save "" --maxmemory-policy noeviction
  restart: unless-stopped
  healthcheck:
    test: [CMD, redis-cli, -e, dbsize] # refused while the AOF loads
    interval: 5s
    start_period: 5m

services:
  redis:
    <<: *node
    volumes: ["redis-1:/data"]
    networks: { default: { ipv4_address: 10.213.7.11 } }

  redis-2:
    <<: *node
    volumes: ["redis-2:/data"]
    networks: { default: { ipv4_address: 10.213.7.12 } }

  redis-3:
    <<: *node
    volumes: ["redis-3:/data"]
    networks: { default: { ipv4_address: 10.213.7.13 } }

  redis-4:
    <<: *node
    volumes: ["redis-4:/data"]
    networks: { default: { ipv4_address: 10.213.7.14 } }

  redis-5:
    <<: *node
    volumes: ["redis-5:/data"]
    networks: { default: { ipv4_address: 10.213.7.15 } }

  redis-6:
    <<: *node
    volumes: ["redis-6:/data"]
    networks: { default: { ipv4_address: 10.213.7.16 } }

  # Forms the cluster the first time, and later only waits for it.
  redis-join:
    image: redis:8.10.1
    environment:
      NODES: 10.213.7.11:6379 10.213.7.12:6379 10.213.7.13:6379 10.213.7.14:6379 10.213.7.15:6379 10.213.7.16:6379
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        says() { redis-cli -u "redis://$$1" cluster info | grep -qw "$$2"; }
        if says "$${NODES%% *}" cluster_known_nodes:1; then
          redis-cli --cluster create $$NODES --cluster-replicas 1 --cluster-yes
        fi
        for node in $$NODES; do
          until says "$$node" cluster_state:ok; do sleep 1; done
        done
    depends_on:
      redis: { condition: service_healthy }
      redis-2: { condition: service_healthy }
      redis-3: { condition: service_healthy }
      redis-4: { condition: service_healthy }
      redis-5: { condition: service_healthy }
      redis-6: { condition: service_healthy }

  # Every service waits for this one.
  topics:
    depends_on:
      redis-join: { condition: service_completed_successfully }

# Nodes remember each other by address, so those must outlast a restart.
networks:
  default:
    ipam:
      config:
        - subnet: 10.213.7.0/24
          ip_range: 10.213.7.128/25

volumes:
  redis-1:
  redis-2:
  redis-3:
  redis-4:
  redis-5:
  redis-6:
