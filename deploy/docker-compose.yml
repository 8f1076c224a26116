# The registry beside its own Postgres. docs/guides/run-in-containers.md has the steps.
name: skillreg

services:
  registryd:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      REGISTRYD_DATABASE_URL: postgres://skillreg@postgres/skillreg?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in deploy/.env}
      # Set this in .env to choose the admin token. Otherwise the first start makes one, which
      # "docker compose exec registryd registryd admin-token reset" replaces if it is lost.
      REGISTRYD_ADMIN_TOKEN:
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9090:9090
    volumes:
      - registryd:/var/lib/skillreg
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 45s
    restart: unless-stopped

  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    command: postgres -c shared_buffers=512MB -c maintenance_work_mem=512MB -c random_page_cost=1.1 -c jit=off
    environment:
      POSTGRES_USER: skillreg
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql
    # Building an index in parallel takes maintenance_work_mem from shared memory.
    shm_size: 1gb
    healthcheck:
      # This asks over TCP, because the socket already answers while the image is still initialising.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=skillreg]
      interval: 2s
      retries: 60
    restart: unless-stopped

volumes:
  postgres:
  registryd:
