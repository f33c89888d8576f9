# A database and four workers that share one folder of workspaces. See docs/workers.md.
# Export DATABASE_PASSWORD and WORKSPACES, and then in this folder:
#   docker compose up --detach --build
#   docker compose run --rm toedac submit sales/task.yaml
name: toedac-team

x-toedac: &toedac
  build: {context: ../.., dockerfile: examples/team/Dockerfile}
  init: true  # Reaps the processes that a killed runner leaves.
  environment:
    TOEDAC_DATABASE_URL: postgresql://toedac@database/toedac
    PGPASSWORD: ${DATABASE_PASSWORD:?set DATABASE_PASSWORD}
  volumes:
    - ${WORKSPACES:?set WORKSPACES to an absolute path}:${WORKSPACES}
    - models:/root/.cache/huggingface
  working_dir: ${WORKSPACES}
  depends_on:
    database: {condition: service_healthy}

services:
  database:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: toedac
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set DATABASE_PASSWORD}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["data:/var/lib/postgresql"]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U toedac
      interval: 2s
      retries: 30
    restart: unless-stopped

  worker:
    <<: *toedac
    command: worker --concurrency 2
    deploy: {replicas: 4}
    stop_grace_period: 10m
    restart: unless-stopped

  # For commands: docker compose run --rm toedac submit sales/task.yaml
  toedac:
    <<: *toedac
    profiles: [commands]

volumes:
  data:
  models:
