"""The risk scorer's own stage, decoder and tables, driven by Quix Streams.

States stay in memory and are stored with the results at each checkpoint, which is faster than Quix's own state store.
"""

import os

from quixstreams import Application
from quixstreams.sinks import BatchingSink

from firedamp.runtime.checkpoint import Checkpoint
from firedamp.runtime.setups import SetupSource
from firedamp.runtime.site_processor import SiteProcessor
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.codec import encode
from firedamp.schemas.reader import decode_record
from firedamp.schemas.topics import routes
from firedamp.store.engine import connect
from firedamp.store.progress import Cursor, save_checkpoints
from firedamp.store.tables import cursors
from firedamp.store.upsert import upsert
from firedamp_risk_scorer.service import SERVICE

PREFIX = os.environ["FIREDAMP_KAFKA_PREFIX"]
engine = connect(os.environ["FIREDAMP_DATABASE_URL"])
setups, processors = SetupSource(engine, weights=False), {}


def step(value, key, sent_ms, _):
    site = key.decode()
    if site not in processors:
        checkpoint = Checkpoint(setup=setups.current(site), last_frame_ms=LONG_AGO_MS)
        processors[site] = SiteProcessor(SERVICE.name, SERVICE.stage, site, checkpoint, setups.fetch)
    return processors[site].handle([decode_record("readings", site, value)], sent_ms)


class Store(BatchingSink):
    def write(self, batch):
        items = list(batch)
        next_offset = items[-1].offset + 1
        with engine.begin() as connection:
            SERVICE.record(connection, [output for item in items for output in item.value])
            save_checkpoints(
                connection, SERVICE.name, 0, {site: it.dump(next_offset) for site, it in processors.items()}
            )
            upsert(connection, cursors, [vars(Cursor(SERVICE.name, 0, "quix", next_offset))])


def for_topic(name):
    return lambda outputs: [encode(it) for it in outputs if name in routes("readings", type(it.body))]


app = Application(
    os.environ["FIREDAMP_KAFKA_SERVERS"],
    consumer_group=f"{PREFIX}quix",
    auto_offset_reset="earliest",
    commit_every=int(os.environ["BENCHMARK_COMMIT_EVERY"]),
)
outputs = app.dataframe(app.topic(f"{PREFIX}readings", value_deserializer="bytes")).apply(step, metadata=True)
for topic in ("risk", "signals"):
    outputs.apply(for_topic(topic), expand=True).to_topic(app.topic(PREFIX + topic, value_serializer="bytes"))
outputs.sink(Store())

if __name__ == "__main__":
    app.run()
