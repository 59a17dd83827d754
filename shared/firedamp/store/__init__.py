"""Tables, queries and migrations, for SQLite and TimescaleDB alike."""
