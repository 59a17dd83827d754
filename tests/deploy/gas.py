"""The least that shows a deployment at work: a reading past its limit goes in, and an alarm comes out."""

from datetime import UTC, datetime

SITE = "face"
SITE_TEXT = f"""
site: {SITE}
timezone: UTC
interval_s: 1
baseline_s: 600
sensors:
  RETURN: {{subsystem: methane, warning: 1.0, alarm: 1.5, target: true}}
"""


def send_methane(client, percent, url=""):
    frame = {"time": datetime.now(UTC).isoformat(), "values": {"RETURN": percent}}
    client.post(f"{url}/v1/sites/{SITE}/readings", json={"frames": [frame]}).raise_for_status()


def has_gas_alarm(alarms):
    return any((alarm["kind"], alarm["sensor"]) == ("limit", "RETURN") for alarm in alarms["items"])
