"""Where one site's readings wait while they cannot be submitted: on disk, or in memory if the disk refuses.

Both queues are bounded and give up their oldest. Both hand out the present and history apart.
"""

import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from firedamp.errors import InputError
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.formats import refuse_newer
from firedamp.schemas.ingest import ReadingsLost, Received, Sender

SPOOL_VERSION = 1
MAX_DISK_BYTES = 256_000_000
MAX_MEMORY_BYTES = 16_000_000
MAX_BATCH_BYTES = 500_000
MESSAGE_BYTES = 1000  # what a message takes in memory beyond its arrays
LIVE_MS = 300_000  # what has waited longer is history
MAX_SENDERS = 32  # of one site in one report of losses. A body chooses its sender's name, so there can be any number.

Batch = dict[int, Received]  # by their ids in the queue, oldest first
Losses = dict[Sender | None, ReadingsLost]

_LOSSES_TABLE = "CREATE TABLE IF NOT EXISTS losses (message)"  # a file of release 0.2.0 lacks it


class Spool:
    """The queue on disk, in an SQLite file."""

    def __init__(self, path: Path, max_bytes: int = MAX_DISK_BYTES) -> None:
        self.path, self.max_bytes = path, max_bytes
        self._undeleted: frozenset[int] = frozenset()  # delivered, but a full disk refuses even a deletion

    def _connect(self) -> closing[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path)
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            refuse_newer(f"{self.path} has version", version, SPOOL_VERSION, InputError)
            if not version:
                connection.executescript(
                    "BEGIN;"
                    "CREATE TABLE IF NOT EXISTS queue (id INTEGER PRIMARY KEY AUTOINCREMENT, received_ms, message);"
                    "CREATE INDEX IF NOT EXISTS by_age ON queue (received_ms);"
                    f"PRAGMA user_version = {SPOOL_VERSION};"
                    "COMMIT;"
                )
        except (InputError, sqlite3.Error):
            connection.close()
            raise
        return closing(connection)

    def is_in_use(self) -> bool:
        """An empty file is what a full disk leaves of a first attempt."""
        return self.path.is_file() and self.path.stat().st_size > 0

    def put(self, messages: Iterable[Received]) -> list[Received]:
        """Gives the older messages that had to make room."""
        dropped = []
        with self._connect() as connection, connection:
            rows = [(message.received_ms, encode(message)) for message in messages]
            connection.executemany("INSERT INTO queue (received_ms, message) VALUES (?, ?)", rows)
            used = (
                "SELECT (page_count - freelist_count) * page_size"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            while connection.execute(used).fetchone()[0] > self.max_bytes and (
                oldest := connection.execute("SELECT id, message FROM queue ORDER BY id LIMIT 1").fetchone()
            ):
                connection.execute("DELETE FROM queue WHERE id = ?", oldest[:1])
                dropped.append(decode(oldest[1], Received))
        return dropped

    def peek(self, wall_ms: int, history: bool = False) -> Batch:
        query = f"SELECT id, message FROM queue WHERE received_ms {'<' if history else '>='} ? ORDER BY received_ms, id"
        with self._connect() as connection, closing(connection.execute(query, [wall_ms - LIVE_MS])) as rows:
            return _batch((key, decode(data, Received)) for key, data in rows if key not in self._undeleted)

    def remove(self, ids: Collection[int]) -> None:
        delivered = self._undeleted = self._undeleted.union(ids)
        with suppress(OSError, sqlite3.Error):
            with self._connect() as connection, connection:
                connection.executemany("DELETE FROM queue WHERE id = ?", zip(delivered))
            self._undeleted -= delivered

    def losses(self) -> list[ReadingsLost]:
        with self._connect() as connection:
            connection.execute(_LOSSES_TABLE)
            return [decode(data, ReadingsLost) for (data,) in connection.execute("SELECT message FROM losses")]

    def replace_losses(self, losses: Iterable[ReadingsLost]) -> None:
        with self._connect() as connection, connection:
            connection.execute(_LOSSES_TABLE)
            connection.execute("DELETE FROM losses")
            connection.executemany("INSERT INTO losses VALUES (?)", zip(map(encode, losses)))


class MemoryQueue:
    def __init__(self) -> None:
        self._messages: Batch = {}
        self._ids = count()
        self._bytes = 0

    def put(self, message: Received) -> list[Received]:
        """Gives the older messages that had to make room."""
        self._messages[next(self._ids)] = message
        self._bytes += _size(message)
        dropped = []
        while self._bytes > MAX_MEMORY_BYTES:
            key, oldest = next(iter(self._messages.items()))
            self.remove([key])
            dropped.append(oldest)
        return dropped

    def peek(self, wall_ms: int, history: bool = False) -> Batch:
        return _batch(it for it in self._messages.items() if (it[1].received_ms < wall_ms - LIVE_MS) == history)

    def remove(self, ids: Collection[int]) -> None:
        self._bytes -= sum(_size(self._messages.pop(key)) for key in ids if key in self._messages)

    def take_all(self) -> list[Received]:
        messages = list(self._messages.values())
        self.remove(list(self._messages))
        return messages


def merge_loss(losses: Losses, loss: ReadingsLost) -> None:
    """A sender's losses become one that covers them all, with the cause of the latest."""
    if loss.sender not in losses and len(losses) >= MAX_SENDERS:
        loss = replace(loss, sender=None)
    other = losses.get(loss.sender, loss)
    losses[loss.sender] = replace(
        max(loss, other, key=lambda it: it.end_ms),
        start_ms=min(loss.start_ms, other.start_ms),
        sensors=tuple(sorted({*loss.sensors, *other.sensors})) if loss.sensors and other.sensors else (),
    )


def _size(message: Received) -> int:
    return message.values.nbytes + message.quality.nbytes + message.times_ms.nbytes + MESSAGE_BYTES


def _batch(messages: Iterable[tuple[int, Received]]) -> Batch:
    batch, size = {}, 0
    for key, message in messages:
        batch[key] = message
        if (size := size + _size(message)) >= MAX_BATCH_BYTES:
            break
    return batch
