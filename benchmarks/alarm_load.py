"""Alarm load over an export, with nobody acknowledging, beside a horn at every reading that crosses a limit."""

from collections import Counter
from pathlib import Path

import click
import numpy as np

from firedamp.alarms.load import TEN_MINUTES_MS, alarm_load, counts_within
from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.blocks import join
from firedamp.schemas.frames import Frames
from firedamp.series.limits import LimitTable
from firedamp.site import load_site
from firedamp_alert_grader.stage import AlertGrader
from firedamp_forecaster.stage import Forecaster
from firedamp_ingest.files import open_export
from firedamp_risk_scorer.stage import RiskScorer
from tests.support.intake import LiveIngest


@click.command()
@click.argument("file", type=Path)
@click.option("--site", "site_file", type=Path, required=True)
def main(file, site_file):
    setup = Setup(load_site(site_file))
    stages = [stage(setup) for stage in (LiveIngest, RiskScorer, Forecaster)]
    said = list(run_offline(open_export(file, setup.site).blocks(), stages, AlertGrader(setup)))
    frames = join([message for message in said if isinstance(message, Frames)])
    changes = [message for message in said if isinstance(message, Alarm)]
    start_ms, end_ms = int(frames.times_ms[0]), int(frames.times_ms[-1]) + setup.site.interval_ms
    hours = (end_ms - start_ms) / 3_600_000

    load = alarm_load(changes, start_ms, end_ms)
    print(f"{hours:.0f} hours; raised: {dict(Counter(alarm.kind for alarm in changes if alarm.change == 'raised'))}")
    print(f"Horns: {load.sounded} {load.by_kind}")
    print(f"Firedamp:       {load.per_hour:.2f} an hour, worst ten minutes {load.worst_ten_minutes}")
    crossed = np.diff(LimitTable.of_all(setup.site).alarming(frames).astype(int), prepend=0) > 0
    times_ms = np.sort(frames.times_ms[crossed.nonzero()[1]])
    worst = counts_within(times_ms, TEN_MINUTES_MS).max(initial=0)
    print(f"Every crossing: {len(times_ms) / hours:.2f} an hour, worst ten minutes {worst}")
    print(f"Floods: {len(load.floods)}; chattering: {', '.join(load.chattering) or 'none'}")


if __name__ == "__main__":
    main()
