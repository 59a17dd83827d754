"""The backend of `firedamp serve`: Kafka, TimescaleDB and Redis. It needs the `cluster` extra."""
