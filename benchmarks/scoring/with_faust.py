"""A plain Faust agent with a table."""

import os

import faust
from formula import score

PREFIX = os.environ["FIREDAMP_KAFKA_PREFIX"]
app = faust.App(
    f"{PREFIX}faust", broker=f"kafka://{os.environ['FIREDAMP_KAFKA_SERVERS']}", topic_partitions=1, web_enabled=False
)
readings = app.topic(f"{PREFIX}readings", key_type=str, key_serializer="raw")
risk = app.topic(f"{PREFIX}faust-risk", key_serializer="raw")
table = app.Table("state")


class SiteState:
    def __init__(self, site):
        self.site = site

    def get(self, name):
        return table.get(f"{self.site}/{name}")

    def set(self, name, value):
        table[f"{self.site}/{name}"] = value


@app.agent(readings)
async def follow(stream):
    async for site, message in stream.items():
        await risk.send(key=site, value=score(message, SiteState(site)))


if __name__ == "__main__":
    app.main()
