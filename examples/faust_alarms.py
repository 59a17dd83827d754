"""An ordinary Faust agent that prints each change of an alarm once. Of Firedamp it needs only the schema library.

    pip install firedamp_schemas-*.whl faust-streaming==0.15.3 aiokafka==0.14.0
    FIREDAMP_KAFKA_SERVERS=HOST:PORT python faust_alarms.py worker

Faust commits a message even if its agent raises, so handle every error that must not lose one.
"""

import os

import faust

from firedamp.schemas.alarms import Alarm
from firedamp.schemas.reader import Malformed, TopicReader

prefix = os.environ.get("FIREDAMP_KAFKA_PREFIX", "firedamp.")
app = faust.App(
    f"{prefix}alarm-printer",
    broker=[f"kafka://{server}" for server in os.environ["FIREDAMP_KAFKA_SERVERS"].split(",")],
    topic_disable_leader=True,  # it only reads, and creates no topic
    topic_allow_declare=False,
    web_enabled=False,
)
alarms = app.topic(f"{prefix}alarms", key_serializer="raw", value_serializer="raw")
reader = TopicReader("alarms")


@app.agent(alarms)
async def print_alarms(stream):
    async for key, value in stream.items():
        try:
            envelope = reader.read(key, value)
        except Malformed as error:
            print(f"Skipped a record: {error}")
            continue
        if envelope and isinstance(alarm := envelope.body, Alarm):
            print(f"{envelope.site}: {alarm.change}: {alarm.what}")


if __name__ == "__main__":
    app.main()
