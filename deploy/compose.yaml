# Traefik, two nodes, a runner, Postgres and Redis on one host. See docs/deploy.md.
name: clark

x-node: &node
  build: { context: .., target: node }
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [front, stores]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  env_file: [{ path: model.env, required: false }]

x-node-environment: &node-environment
  CLARK_PUBLIC_URL: https://${CLARK_HOST:?set CLARK_HOST in deploy/.env}
  CLARK_SECRET_KEY: ${CLARK_SECRET_KEY:?set CLARK_SECRET_KEY in deploy/.env}
  CLARK_SECRET_KEY_OLD: ${CLARK_SECRET_KEY_OLD:-}
  CLARK_DATABASE_URL: postgres://clark:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in deploy/.env}@postgres/clark
  CLARK_REDIS_URL: redis://redis:6379
  CLARK_TRUSTED_PROXIES: 172.30.87.2

services:
  traefik:
    image: traefik:v3
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      CLARK_HOST: ${CLARK_HOST}
      CLARK_CERTIFICATES: ${CLARK_CERTIFICATES:-letsencrypt}
    volumes:
      - ./traefik:/etc/traefik:ro
      - acme:/acme
    networks:
      front: { ipv4_address: 172.30.87.2 }
      runners:

  node1:
    <<: *node
    environment: { <<: *node-environment, CLARK_ADVERTISE_URL: "http://node1:8765" }
    volumes: ["node1:/data"]

  node2:
    <<: *node
    environment: { <<: *node-environment, CLARK_ADVERTISE_URL: "http://node2:8765" }
    volumes: ["node2:/data"]
    # The first node to start makes the operator's account, and prints its link.
    depends_on:
      node1: { condition: service_healthy }

  runner-credential:
    <<: *node
    restart: "no"
    environment: *node-environment
    entrypoint: [sh, -c, "test -s /credential/env || clark admin runner add compose > /credential/env"]
    healthcheck: { disable: true }
    volumes: ["credential:/credential"]
    depends_on:
      node1: { condition: service_healthy }

  runner:
    build: { context: .., target: runner }
    restart: unless-stopped
    init: true
    entrypoint: [sh, -c, "set -a && . /credential/env && exec clark runner --url http://traefik:8080"]
    # bubblewrap makes user namespaces and mounts a /proc in them, which Docker's defaults forbid.
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      - seccomp=./runner-seccomp.json
      - apparmor=${CLARK_APPARMOR:-unconfined}
      - systempaths=unconfined
    networks: [runners]
    volumes: ["workspaces:/data", "credential:/credential:ro"]
    depends_on:
      runner-credential: { condition: service_completed_successfully }

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: clark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, clark], interval: 2s, retries: 30 }
    networks: [stores]
    volumes: ["postgres:/var/lib/postgresql/data"]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck: { test: [CMD, redis-cli, ping], interval: 2s, retries: 30 }
    networks: [stores]

networks:
  front:
    ipam:
      # Traefik's own address lies outside the range that Docker hands out.
      config: [{ subnet: 172.30.87.0/24, ip_range: 172.30.87.128/25 }]
  stores: { internal: true }
  # A sandbox's traffic leaves through a node, so the runner needs no way out.
  runners: { internal: true }

volumes: { acme: {}, credential: {}, node1: {}, node2: {}, postgres: {}, workspaces: {} }
