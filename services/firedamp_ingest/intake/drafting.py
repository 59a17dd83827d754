"""Drafting a site file from what a source showed. Its samples go through the code that drafts one from an export."""

import csv
import re
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import yaml

from firedamp.errors import InputError
from firedamp.site.files import FileSettings
from firedamp_ingest.files.draft import Draft, draft_site
from firedamp_ingest.intake.browsing import Browsed


def draft_from_source(site: str, browsed: Browsed, timezone: ZoneInfo | None) -> Draft:
    found = {name: it for name, it in browsed.sensors.items() if it.samples}
    if not found:
        raise InputError("The source gave no numbers.")
    with TemporaryDirectory(prefix="firedamp-") as folder:
        path = Path(folder) / f"{re.sub(r'[^A-Za-z0-9_-]+', '-', site) or 'mine'}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["time", "sensor", "value", "unit"])
            for name, it in found.items():
                for time_ms, value in it.samples:
                    time = datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")
                    rows.writerow([time, name, value, it.unit])
        layout = FileSettings(encoding="utf-8", decimal="point", sensor_column="sensor", value_column="value")
        draft = draft_site(path, timezone, layout, live_keys={name: it.keys for name, it in found.items()})
    source = {"source": dict(browsed.source(draft.sensors))}
    return draft._replace(
        text=f"{draft.text}\n{yaml.safe_dump(source, allow_unicode=True, sort_keys=False, width=120)}"
    )
