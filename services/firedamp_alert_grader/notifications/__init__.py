"""Getting the word out: alarms go into the outbox with their transaction, and a sender empties it."""
