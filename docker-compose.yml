services:
  # Fills the volume once, so that a later `up` leaves your own versions active.
  trainer:
    build: .
    entrypoint: ["sh", "-c", "test -e /store/price/active -a ! -e /store/.pending || valuer train"]
    environment:
      VALUER_MODELS: /store
      VALUER_LOG_URL: &log postgresql://valuer:${POSTGRES_PASSWORD:-valuer}@database/valuer
    volumes:
      - models:/store

  valuer:
    build: {context: ., target: serve}
    depends_on:
      trainer:
        condition: service_completed_successfully
      database:
        condition: service_healthy
    environment:
      VALUER_MODELS: /store
      VALUER_API_KEYS: ${VALUER_API_KEYS:-}
      VALUER_ADMIN_KEYS: ${VALUER_ADMIN_KEYS:-}
      VALUER_LOG_URL: *log
      VALUER_WORKERS: ${VALUER_WORKERS:-1}
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - models:/store:ro
    restart: unless-stopped
    stop_grace_period: 65s

  # Only the other services can reach it.
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: valuer
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-valuer}
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=valuer"]
      interval: 2s
      retries: 30
    volumes:
      - log:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  models:
  log:
