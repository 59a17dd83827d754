"""What the store can give a stage in place of records that its topic has lost: changes of setup, and readings."""

from sqlalchemy import Connection

from firedamp.runtime.checkpoint import Checkpoint
from firedamp.runtime.setups import announcement
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.history.reading import read_frames, read_head
from firedamp.store.setups import setup_history, stored_site
from firedamp.store.tables import READINGS

BLOCK_FRAMES = 10_000


def next_missed(
    connection: Connection, site: str, checkpoint: Checkpoint, *, readings: bool
) -> Envelope[Message] | None:
    """The next message that this checkpoint lacks, or None once it has all that is stored.

    Readings come as a backfill, so they sound nothing, and each comes under the setup of its own time.
    """
    later = (setup for setup in setup_history(connection, site) if setup.revision > checkpoint.setup.revision)
    setup = next(later, None)
    last_ms = checkpoint.missed_since_ms if checkpoint.last_frame_ms is None else checkpoint.last_frame_ms
    if readings and last_ms is not None:
        end_ms = int(read_head(connection, READINGS, site).times_ms[0]) + 1
        if setup:
            end_ms = min(end_ms, setup.changed_ms)
        sensors = stored_site(connection, site, checkpoint.setup.site_version).names
        if frames := read_frames(connection, site, sensors, last_ms + 1, end_ms, BLOCK_FRAMES):
            return Envelope(id="missed", site=site, backfill=True, body=frames)
    return Envelope(id="missed", site=site, body=announcement(setup)) if setup else None
