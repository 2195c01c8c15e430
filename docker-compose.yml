# Set NIGHTLEARN_TOKEN and POSTGRES_PASSWORD (letters and digits), then: docker compose up --scale worker=2
name: nightlearn

x-nightlearn: &nightlearn
  build: .
  restart: unless-stopped
  environment:
    NIGHTLEARN_DATABASE_URL: postgres://nightlearn:${POSTGRES_PASSWORD:?choose a password}@postgres/nightlearn?sslmode=disable
    NIGHTLEARN_TOKEN: ${NIGHTLEARN_TOKEN:?choose a token}
    NIGHTLEARN_SCHEDULE_TIME_ZONE: ${TZ:-UTC}
    TEMPORAL_ADDRESS: temporal:7233
  volumes: [models:/models]
  depends_on:
    postgres: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 2m

services:
  postgres:
    image: pgvector/pgvector:0.8.6-pg17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: nightlearn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nightlearn]

  # Temporal keeps two databases of its own in the same PostgreSQL. Each of these commands is safe to repeat.
  temporal-schema:
    image: &temporal-tools temporalio/admin-tools:1.29.1-tctl-1.18.4-cli-1.5.0
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    entrypoint: [sh, -ec]
    command:
      - |
        migrate() {
          tool="temporal-sql-tool --plugin postgres12 --endpoint postgres --port 5432 --user nightlearn --database $$1"
          $$tool create-database
          $$tool setup-schema --version 0.0
          $$tool update-schema --schema-dir /etc/temporal/schema/postgresql/v12/$$2/versioned
        }
        migrate temporal temporal
        migrate temporal_visibility visibility
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.29.1
    restart: unless-stopped
    environment:
      TEMPORAL_VERSION_CHECK_DISABLED: "1"
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: nightlearn
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?choose a password}
    ports: ["127.0.0.1:7233:7233"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, temporal, "7233"]

  temporal-namespace:
    image: *temporal-tools
    restart: on-failure:10
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [sh, -ec]
    command:
      - temporal operator namespace describe --namespace default || temporal operator namespace create --namespace default --retention 2160h
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      temporal: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8080/"]

  serve:
    <<: *nightlearn
    command: [serve, --listen, "0.0.0.0:7420"]
    ports: ["127.0.0.1:7420:7420"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7420/healthz"]

  worker:
    <<: *nightlearn
    command: [worker]
    # Ready means that the database answers and that a worker is polling.
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://serve:7420/readyz"]

volumes:
  postgres:
  models:
