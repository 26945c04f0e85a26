services:
  # Fills the volume once, so that a later `up` leaves your own versions active.
  trainer:
    build: .
    entrypoint: ["sh", "-c", "test -e /store/price/active || valuer train"]
    environment:
      VALUER_MODELS: /store
    volumes:
      - models:/store

  valuer:
    build: .
    depends_on:
      trainer:
        condition: service_completed_successfully
    environment:
      VALUER_MODELS: /store
      VALUER_API_KEYS: ${VALUER_API_KEYS:-}
      VALUER_WORKERS: ${VALUER_WORKERS:-1}
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - models:/store:ro
    restart: unless-stopped
    stop_grace_period: 65s

volumes:
  models:
