# The seven services with their own servers, on one Docker host. It needs four secrets in .env: see docs/deploy.md.
name: firedamp

x-confined: &confined
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: {driver: local}  # which rotates; the default driver fills the disk
  networks: [servers]
  restart: unless-stopped

x-settings: &settings
  FIREDAMP_KAFKA_SERVERS: kafka:9092
  FIREDAMP_DATABASE_URL: postgresql://firedamp:${POSTGRES_PASSWORD:?set it in .env}@timescaledb:5432/firedamp
  FIREDAMP_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379

x-settings-with-token: &settings-with-token
  <<: *settings
  FIREDAMP_ADMIN_TOKEN: ${FIREDAMP_ADMIN_TOKEN:?set it in .env}

x-key: &key  # only for the two services that store and use destinations' secrets
  FIREDAMP_SECRET_KEY: ${FIREDAMP_SECRET_KEY:?set it in .env}

x-firedamp: &firedamp
  <<: *confined
  image: firedamp:0.3.0
  pull_policy: never  # the name belongs to nobody that we know in a public registry
  environment: *settings
  read_only: true
  tmpfs: [/tmp]

x-service: &service
  <<: *firedamp
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}  # no alarm waits for it
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 120s
  stop_grace_period: 30s

services:
  kafka:
    <<: *confined
    image: apache/kafka:4.1.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://0.0.0.0:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # With no second broker, only the disk can keep an acknowledged reading through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_HEAP_OPTS: -Xms256m -Xmx512m
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/kafka/9092"]
      interval: 5s
      start_period: 120s
    stop_grace_period: 60s
    volumes: [kafka:/var/lib/kafka/data]

  timescaledb:
    <<: *confined
    image: timescale/timescaledb:2.19.3-pg17
    user: postgres
    command: [postgres, -c, timescaledb.telemetry_level=off, -c, max_connections=200]
    environment:
      POSTGRES_USER: firedamp
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      # Over TCP, on which the server that runs during the first set-up does not listen.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, firedamp]
      interval: 5s
      start_period: 120s
    shm_size: 256m
    stop_grace_period: 60s
    volumes: [timescaledb:/var/lib/postgresql/data]

  redis:
    <<: *confined
    image: redis:8.0.2-alpine
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -h, 127.0.0.1, ping]
      interval: 5s
    read_only: true

  migrate:
    <<: *firedamp
    build: {context: ., target: firedamp}
    command: [migrate]
    depends_on:
      kafka: {condition: service_healthy}
      timescaledb: {condition: service_healthy}
    restart: "no"

  ingest:
    <<: *service
    command: [serve, ingest]
    environment:
      <<: *settings-with-token
      FIREDAMP_SOURCE_LOGINS: ${FIREDAMP_SOURCE_LOGINS:-}
      FIREDAMP_INBOX_DIR: /inbox
    networks: [servers, outside]
    ports: ["127.0.0.1:8001:8000"]
    volumes: [spool:/var/lib/firedamp, "${FIREDAMP_INBOX_DIR:-./inbox}:/inbox:ro"]

  event-detector:
    <<: *service
    command: [serve, event-detector]

  risk-scorer:
    <<: *service
    command: [serve, risk-scorer]

  dependency-analyzer:
    <<: *service
    command: [serve, dependency-analyzer]

  forecaster:
    <<: *service
    image: firedamp-forecaster:0.3.0
    build: {context: ., target: firedamp-forecaster}
    command: [serve, forecaster]

  alert-grader:
    <<: *service
    command: [serve, alert-grader]
    environment:
      <<: [*settings, *key]
    networks: [servers, outside]  # to send notifications

  reporting-api:
    <<: *service
    command: [serve, reporting-api]
    environment:
      <<: [*settings-with-token, *key]
    networks: [servers, outside]
    ports: ["127.0.0.1:8000:8000"]

  demo:
    <<: *firedamp
    profiles: [demo]
    entrypoint: [sh, -ec]
    command:
      - |
        firedamp simulate --days 1 --seed 6 --out mine.csv
        firedamp sites publish mine.yaml --reason "The demo"
        exec firedamp replay mine.csv --site mine.yaml --speed 1 --to-now --url http://ingest:8000
    environment: *settings-with-token
    depends_on:
      ingest: {condition: service_healthy}
    init: true
    restart: "no"

networks:
  servers: {internal: true}
  outside: {}

volumes:
  kafka: {}
  timescaledb: {}
  spool: {}
