# deploy/make-secrets compose && docker compose -f deploy/compose/compose.yaml --env-file deploy/secrets/env up -d
name: skillbus

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-skillbus: &skillbus
  <<: *service
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  # A worker gives running steps 25 seconds, and their reports 3 more.
  stop_grace_period: 40s
  depends_on:
    nats: {condition: service_healthy}
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/healthz')"]
    interval: 10s
    timeout: 5s

x-environment: &environment
  NATS_URL: nats://nats:4222
  SKILLBUS_METRICS: 0.0.0.0:9464
  SKILLBUS_MODEL: ${SKILLBUS_MODEL:-}
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}

services:
  nats:
    <<: *service
    image: nats:2.15.3-alpine
    command: [nats-server, --config, /etc/nats/nats.conf]
    cap_add: [DAC_OVERRIDE] # to read account.conf, which only its owner may
    ports: ["127.0.0.1:4222:4222"]
    volumes:
      - ./nats.conf:/etc/nats/nats.conf:ro
      - ../secrets/nats/account.conf:/etc/nats/account.conf:ro
      - nats:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 5m

  qdrant:
    <<: *service
    image: qdrant/qdrant:v1.18.3
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?run deploy/make-secrets, and give --env-file deploy/secrets/env}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]

  router:
    <<: *skillbus
    command: [router, --config, /etc/skillbus/skillbus.yaml]
    env_file: ../secrets/nats/users/router.env
    environment:
      <<: *environment
      QDRANT_URL: http://qdrant:6334
      QDRANT_API_KEY: ${QDRANT_API_KEY:?run deploy/make-secrets, and give --env-file deploy/secrets/env}
      SKILLBUS_ENCODER: ${SKILLBUS_ENCODER:-}
    volumes:
      - ./skillbus.yaml:/etc/skillbus/skillbus.yaml:ro
      - router-data:/data # the key that signs the trace
      - router-cache:/cache # the encoder and its vectors

  worker:
    <<: *skillbus
    command: [skillworker, --skills, "builtin:office"]
    env_file: ../secrets/nats/users/pack-office.env
    environment: *environment
    deploy:
      replicas: 2
    volumes:
      - worker-data:/data
      - worker-cache:/cache # Python environments and unpacked zips

  gateway:
    <<: *skillbus
    command: [skillbus, gateway, --http, "0.0.0.0:8080"]
    env_file: ../secrets/nats/users/caller-default.env
    environment:
      NATS_URL: nats://nats:4222
      SKILLBUS_METRICS: 0.0.0.0:9464
      SKILLBUS_TOKEN: ${SKILLBUS_TOKEN:?run deploy/make-secrets, and give --env-file deploy/secrets/env}
      SKILLBUS_AGENT_TOKEN: ${SKILLBUS_AGENT_TOKEN:?run deploy/make-secrets, and give --env-file deploy/secrets/env}
    ports: ["127.0.0.1:8080:8080"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../monitoring/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-secrets, and give --env-file deploy/secrets/env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/skillbus.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/skillbus.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/skillbus.yaml:ro
      - ../monitoring/dashboard.json:/etc/grafana/dashboards/skillbus.json:ro
      - grafana:/var/lib/grafana

volumes:
  nats:
  qdrant:
  router-data:
  router-cache:
  worker-data:
  worker-cache:
  prometheus:
  grafana:
