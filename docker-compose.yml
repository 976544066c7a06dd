# A station, the plant's history, and monitoring. Before the first start: deploy/compose/prepare.sh
x-service: &service
  restart: unless-stopped
  logging: { driver: local }  # It rotates; Docker's default fills the disk.

x-flawline: &flawline
  <<: *service
  image: flawline:cpu
  build: { context: ., target: cpu }
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  environment:
    PGPASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/prepare.sh}

x-station: &station
  <<: *flawline
  ports: ["8000:8000"]
  ulimits:
    nofile: { soft: 65536, hard: 65536 }
  # No shm_size: frames lie in anonymous shared memory, which only the container's memory limit bounds.
  volumes:
    - station:/var/lib/flawline
    - ./deploy/compose/station.toml:/etc/flawline/station.toml:ro
    - ${FLAWLINE_BUNDLE:-./service/demo/rings}:/etc/flawline/bundle:ro

services:
  station: *station

  station-gpu:  # docker compose --profile gpu up -d --scale station=0
    <<: *station
    profiles: [gpu]
    image: flawline:cuda
    build: { context: ., target: cuda }
    networks:
      default:
        aliases: [station]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  plant:
    <<: *flawline
    command: [serve, /etc/flawline/plant.toml]
    ports: ["8080:8000"]
    volumes: ["./deploy/compose/plant.toml:/etc/flawline/plant.toml:ro"]
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    <<: *service
    image: postgres:17
    shm_size: 256m
    ports: ["127.0.0.1:5432:5432"]  # For stations on other machines, put the plant network's address here.
    environment:
      POSTGRES_USER: flawline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/prepare.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=flawline]
      interval: 5s
      retries: 20

  prometheus:  # It has no login, so it has no published port.
    <<: *service
    image: prom/prometheus:v3.5.0
    secrets: [flawline-token]
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    ports: ["3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/compose/prepare.sh}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/flawline.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/flawline.yml:ro
      - ./deploy/grafana/flawline.json:/etc/grafana/dashboards/flawline.json:ro

secrets:
  flawline-token: { file: ./deploy/compose/secrets/prometheus-token }

volumes: { station: {}, postgres: {}, prometheus: {}, grafana: {} }
