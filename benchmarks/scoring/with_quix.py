"""A Quix Streams application with a stateful function: RocksDB, a changelog, and the default commit interval."""

import os

from formula import score
from quixstreams import Application

PREFIX = os.environ["FIREDAMP_KAFKA_PREFIX"]
app = Application(os.environ["FIREDAMP_KAFKA_SERVERS"], consumer_group=f"{PREFIX}quix", auto_offset_reset="earliest")
app.dataframe(app.topic(f"{PREFIX}readings")).apply(score, stateful=True).to_topic(app.topic(f"{PREFIX}quix-risk"))

if __name__ == "__main__":
    app.run()
