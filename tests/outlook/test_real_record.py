"""`outlook.csv` of the only long real record, scored by plain code that shares nothing with Firedamp."""

import csv
from datetime import datetime, timedelta
from statistics import mean
from zoneinfo import ZoneInfo

from click.testing import CliRunner

from firedamp_cli.main import main
from tests.support.mines import REAL_DATA, needs_real_data

RECORD = REAL_DATA / "silesia-2014" / "hourly-highs"
ZONE = ZoneInfo("Europe/Warsaw")


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@needs_real_data
def test_the_outlook_beats_the_simple_rules_from_day_21(tmp_path):
    arguments = ["analyze", f"{RECORD}.csv", "--site", f"{RECORD}.yaml", "--out", str(tmp_path), "--no-forecast"]
    assert CliRunner().invoke(main, arguments).exit_code == 0

    highs = {
        datetime.fromisoformat(row["time"]): max(float(row[name]) for name in ("MM263", "MM264", "MM256"))
        for row in rows_of(RECORD.with_suffix(".csv"))
    }
    first, last = min(highs), max(highs)
    reached, errors, rule_errors = [], [], []
    for row in rows_of(tmp_path / "outlook.csv"):
        start = datetime.fromisoformat(row["time"]).astimezone(ZONE).replace(tzinfo=None)
        end = start + timedelta(hours=8)
        assert start.hour in (6, 14, 22)
        if end > last:
            break
        happened = any(high >= 1.0 for time, high in highs.items() if start <= time < end)
        if start >= first + timedelta(days=21):
            errors.append((float(row["probability"]) - happened) ** 2)
            rule_errors.append((mean(reached[-3:]) - happened) ** 2)
        reached.append(happened)
    assert (len(errors), round(mean(rule_errors), 3)) == (255, 0.210)
    assert mean(errors) < 0.145
