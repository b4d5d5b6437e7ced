# One machine's whole stack. docs/deployment.md says how to use it, and what of it has been run.
name: threadtone

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile

x-settings: &settings
  THREADTONE_DB: postgresql://threadtone:${POSTGRES_PASSWORD:?Choose one and put it in docker/.env}@postgres:5432/threadtone
  THREADTONE_KAFKA: kafka:19092
  THREADTONE_TIME_ZONE: ${THREADTONE_TIME_ZONE:-}
  THREADTONE_ALERTS: ${THREADTONE_ALERTS:-}
  THREADTONE_ALERT_URLS: ${THREADTONE_ALERT_URLS:-}
  THREADTONE_REPORT_URLS: ${THREADTONE_REPORT_URLS:-}
  THREADTONE_JUDGE_URL: ${THREADTONE_JUDGE_URL:-}
  THREADTONE_JUDGE_MODEL: ${THREADTONE_JUDGE_MODEL:-}
  THREADTONE_JUDGE_KEY: ${THREADTONE_JUDGE_KEY:-}
  THREADTONE_JUDGE_DAILY_BUDGET: ${THREADTONE_JUDGE_DAILY_BUDGET:-}

x-worker: &worker
  build: *build
  # No port is published: only the other containers can read /metrics.
  command: [worker, --host, 0.0.0.0, --port, "8066"]
  environment: *settings
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}
  volumes: ["models:/home/threadtone/.cache"]
  restart: unless-stopped
  # Time to finish the batch in hand.
  stop_grace_period: 90s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8066/healthz', timeout=5)"]
    interval: 15s
    # The first start downloads the encoders.
    start_period: 10m

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:19092"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: threadtone
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose one and put it in docker/.env}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that runs during set-up listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, threadtone]
      interval: 5s
      start_period: 30s

  worker:
    <<: *worker
    deploy:
      replicas: ${WORKERS:-1}

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build:
      <<: *build
      args: {DEVICE: cuda}
    environment:
      <<: *settings
      THREADTONE_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  dashboard:
    profiles: [dashboard]
    build: *build
    # Any address but loopback needs a password, so this does not start without DASHBOARD_PASSWORD.
    command: [dashboard, --host, 0.0.0.0, --port, "8050"]
    environment:
      <<: *settings
      THREADTONE_DASHBOARD_PASSWORD: ${DASHBOARD_PASSWORD:-}
    depends_on:
      postgres: {condition: service_healthy}
    ports: ["127.0.0.1:${DASHBOARD_PORT:-8050}:8050"]
    volumes: ["models:/home/threadtone/.cache"]
    restart: unless-stopped

  airflow:
    profiles: [airflow]
    build:
      <<: *build
      target: airflow
    environment:
      <<: *settings
      THREADTONE_SOURCES: ${THREADTONE_SOURCES:-}
      # The workers analyse what is collected.
      THREADTONE_COLLECT_PUBLISH: "true"
      AIRFLOW__API__HOST: 0.0.0.0
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    volumes: ["airflow:/home/threadtone/airflow", "models:/home/threadtone/.cache"]
    init: true
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/airflow/venv/bin/airflow, jobs, check, --job-type, SchedulerJob]
      interval: 60s
      timeout: 60s
      start_period: 5m

  grafana-role:
    profiles: [grafana]
    image: postgres:15
    command: [psql, --host, postgres, --username, threadtone, --file, /reader.sql]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?Choose one and put it in docker/.env}
      READER_PASSWORD: ${READER_PASSWORD:-}
    depends_on:
      postgres: {condition: service_healthy}
    volumes: ["./grafana/reader.sql:/reader.sql:ro"]
    # It fails without READER_PASSWORD, and until a worker has made the views.
    restart: on-failure

  grafana:
    profiles: [grafana]
    image: grafana/grafana:12.0.2
    # Given no password, Grafana would take `admin`. Compose's own check would ask for it with the profile off too.
    entrypoint: [sh, -c, ': "$${GF_SECURITY_ADMIN_PASSWORD:?Set GRAFANA_PASSWORD}" && exec /run.sh']
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-}
      READER_PASSWORD: ${READER_PASSWORD:-}
    depends_on: [grafana-role]
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  airflow:
  grafana:
  kafka:
  postgres:
  models:
