"""Print each change of an alarm once. It needs only kafka-python:  python watch_alarms.py HOST:PORT [TOPIC]"""

import json
import sys

from kafka import KafkaConsumer

servers, topic = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "firedamp.alarms"
highest = {}

for record in KafkaConsumer(topic, bootstrap_servers=servers, auto_offset_reset="earliest"):
    envelope = json.loads(record.value)
    site, body = envelope["site"], envelope["body"]
    if body["type"] != "alarm":  # a topic carries several types, and a later release may add more
        continue
    if envelope["sequence"] <= highest.get(site, 0):  # sent again after a restart
        continue
    highest[site] = envelope["sequence"]
    print(f"{site}: {body['change']}: {body['what']}", flush=True)
