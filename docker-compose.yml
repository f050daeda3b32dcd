# groupcap for a lab. It reads a file called .env beside it: see docs/guides/lab.md.
name: groupcap

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-groupcap: &groupcap
  <<: *service
  build: {context: ., target: cpu}
  user: "1000:1000"
  # Any of groupcap's settings may be added to it.
  env_file: [{path: .env, required: false}]
  environment:
    DATABASE_URL: postgres://groupcap:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/groupcap
    GROUPCAP_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    GROUPCAP_SECRET_KEY: ${GROUPCAP_SECRET_KEY:?set it in .env}
    GROUPCAP_PUBLIC_URL: ${GROUPCAP_PUBLIC_URL:?set it in .env}
    GROUPCAP_HOME: /workspace
    GROUPCAP_IMPORT_ROOTS: /imports
    GROUPCAP_LOG_FORMAT: ${GROUPCAP_LOG_FORMAT:-json}
    # The web server's port is not published, so the proxy alone reaches it from outside.
    GROUPCAP_TRUSTED_PROXY: "*"
  volumes:
    - workspace:/workspace
    - models:/models
    - ${IMPORT_FOLDER:-imports}:/imports:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
  stop_grace_period: 30s
  healthcheck:
    test: [CMD-SHELL, "find /tmp/alive -mmin -1 | grep -q ."]
    interval: 15s
    start_period: 2m

services:
  proxy:
    <<: *service
    build: {context: ., target: proxy}
    user: "1000:1000"
    cap_add: [NET_BIND_SERVICE]
    # Caddy would take a slash after the host for the only path to serve.
    command:
      - sh
      - -c
      - |
        export PROXY_SITE="$$(echo "$$GROUPCAP_PUBLIC_URL" | cut -d/ -f1-3)"
        export PROXY_HOST="$$(echo "$$PROXY_SITE" | sed -E 's|.*/||; s|:[0-9]+$$||; s|[][]||g')"
        exec caddy run --config /etc/caddy/Caddyfile --adapter caddyfile
    environment:
      GROUPCAP_PUBLIC_URL: ${GROUPCAP_PUBLIC_URL:?set it in .env}
      PROXY_TLS: ${PROXY_TLS:?set it in .env to an e-mail address, or to internal}
      PROXY_UPSTREAM: web:8000
      PROXY_BIND: 0.0.0.0
      PROXY_HTTP_PORT: "80"
      PROXY_HEALTH_PORT: "2020"
    ports: ["80:80", "443:443"]
    volumes: ["certificates:/data"]
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      test: [CMD-SHELL, "wget -q -O /dev/null http://127.0.0.1:$$PROXY_HEALTH_PORT/"]
      interval: 15s

  web:
    <<: *groupcap
    command: [groupcap, serve, --no-workers, --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready/')"]
      interval: 10s
      start_period: 2m

  scheduler:
    <<: *groupcap
    command: [groupcap, scheduler, --alive-file, /tmp/alive]

  control:
    <<: *groupcap
    command: [groupcap, worker, --lane, control, --alive-file, /tmp/alive]

  interactive:
    <<: *groupcap
    command: [groupcap, worker, --lane, interactive, --alive-file, /tmp/alive]

  cpu:
    <<: *groupcap
    command: [groupcap, worker, --lane, cpu, --alive-file, /tmp/alive]

  # Features, scores and training without a GPU.
  gpu-on-cpu:
    <<: *groupcap
    command: [groupcap, worker, --lane, gpu, --alive-file, /tmp/alive]
    deploy:
      replicas: ${GPU_LANE_CPU_WORKERS:-1}

  gpu:
    <<: *groupcap
    profiles: [gpu]
    build: {context: ., target: gpu}
    command: [groupcap, worker, --lane, gpu, --alive-file, /tmp/alive]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${GPU_ID:-0}"], capabilities: [gpu]}]

  postgres:
    <<: *service
    image: postgres:15-bookworm
    user: postgres
    shm_size: 256m
    environment:
      POSTGRES_USER: groupcap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, since the server that sets the database up answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, groupcap]
      interval: 5s
      start_period: 1m

  redis:
    <<: *service
    image: redis:7-bookworm
    user: redis
    # It keeps nothing: the scheduler sends again whatever a restart loses.
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "",
              --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

volumes:
  certificates:
  database:
  imports:
  models:
  workspace:
