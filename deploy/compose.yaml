# Two casenote servers on one PostgreSQL. See docs/store.md.
#
#   export POSTGRES_PASSWORD=...
#   docker compose -f deploy/compose.yaml run --rm first token create --scope alice
#   docker compose -f deploy/compose.yaml up -d
name: casenote

x-server: &server
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    CASENOTE_DB: postgresql://casenote@database/casenote
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  depends_on:
    database:
      condition: service_healthy
  restart: unless-stopped

services:
  database:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: casenote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, casenote]
      interval: 2s
      retries: 30
    restart: unless-stopped

  first:
    <<: *server
    ports: ["127.0.0.1:8000:8000"]

  second:
    <<: *server
    ports: ["127.0.0.1:8001:8000"]

volumes:
  data:
