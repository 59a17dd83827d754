"""How long the review of a month takes, with 28 sensors at 1 Hz in that month and the one before.

    python -m benchmarks.review [--way run]

The history is four simulated days over and over. It has alarms at their usual rate, and a test with gas of each
methane meter every week, confirmed by a finding.
"""

import time
from statistics import median

import click
from msgspec.structs import replace

from benchmarks.deployed import way_option
from benchmarks.measure import seed_option
from benchmarks.past_alarms import past_alarms
from benchmarks.store import DAY_MS, SAMPLE_DAYS, record, sample, scratch_store
from firedamp.clock import HOUR_MS, MINUTE_MS, now_ms
from firedamp.schemas.detections import Event, Exceedance
from firedamp.schemas.networks import Network
from firedamp.store.migrate import upgrade
from firedamp.store.tables import findings
from firedamp_alert_grader.store import record_alarms
from firedamp_ingest.store import record_readings
from firedamp_presentation.sheets import to_xlsx
from firedamp_reporting_api.period_report.gather import gather_report
from firedamp_reporting_api.period_report.tables import report_sheets
from firedamp_reporting_api.review.page import review_html
from firedamp_reporting_api.review.sheets import review_sheets
from firedamp_reporting_api.review.stored import read_review
from firedamp_reporting_api.shifts import month_at
from firedamp_reporting_api.store.setups import publish_site

START_MS, DAYS = 1_593_561_600_000, 64  # from 1 July 2020
REPEATS = 5


def moved(message, by_ms):
    names = message.__struct_fields__
    changes = {name: getattr(message, name) + by_ms for name in ("start_ms", "end_ms", "peak_ms") if name in names}
    changes |= {name: f"{getattr(message, name)}-{by_ms}" for name in ("event_id", "exceedance_id") if name in names}
    return replace(message, **changes)


def fill(engine, seed):
    text, site, blocks, said = sample(seed, START_MS)
    with engine.begin() as connection:
        publish_site(connection, text, "benchmark", "")
    for by_ms in range(0, DAYS * DAY_MS, SAMPLE_DAYS * DAY_MS):
        record(engine, record_readings, [(site.site, replace(it, times_ms=it.times_ms + by_ms)) for it in blocks])
        for recorder, messages in (said["event-detector"], said["dependency-analyzer"]):
            ended = [
                it
                for it in messages
                if isinstance(it, Network) or (isinstance(it, Event | Exceedance) and not it.ongoing)
            ]
            record(engine, recorder, [(site.site, moved(it, by_ms)) for it in ended])
    record(engine, record_alarms, [(site.site, it) for it in past_alarms(site, START_MS, START_MS + DAYS * DAY_MS)])
    confirm_gas_tests(engine, site, *said["event-detector"])
    return site


def confirm_gas_tests(engine, site, recorder, messages):
    like = next(it for it in messages if isinstance(it, Exceedance) and not it.ongoing)
    meters = [name for name, sensor in site.sensors.items() if sensor.subsystem == "methane" and sensor.limits]
    for week_ms in range(START_MS + 9 * HOUR_MS, START_MS + DAYS * DAY_MS, 7 * DAY_MS):
        for place, sensor in enumerate(meters):
            start_ms = week_ms + place * (11 * MINUTE_MS + 7000)
            row = {"exceedance_id": f"test-{start_ms}", "sensor": sensor, "peak": 2.2}
            row |= {"start_ms": start_ms, "end_ms": start_ms + 90_000}
            record(engine, recorder, [(site.site, replace(like, **row))])
            signed = {"cause": "gas_test", "action": "Weekly test", "who": "ewa", "at_ms": week_ms, "by_engineer": True}
            with engine.begin() as connection:
                connection.execute(findings.insert().values(entry_id=start_ms // 1000, site=site.site, **row, **signed))


def august(engine, site, form):
    with engine.connect() as connection:
        report = gather_report(connection, site.site, month_at(site, START_MS + 40 * DAY_MS), now_ms())
        review = read_review(connection, report, "month", now_ms())
        if form == "page":
            return report, review_html(review)
        return report, to_xlsx(report_sheets(connection, report, review_sheets(review)))


@click.command(help=__doc__)
@way_option
@seed_option
def main(way, seed):
    with scratch_store(way) as engine:
        upgrade(engine)
        site = fill(engine, seed)
        for form in ("page", "xlsx"):
            walls_s, cpus_s = [], []
            for _ in range(REPEATS):
                wall_s, cpu_s = time.perf_counter(), time.process_time()
                report, written = august(engine, site, form)
                walls_s.append(time.perf_counter() - wall_s)
                cpus_s.append(time.process_time() - cpu_s)
            times = f"{median(walls_s):.2f} s, {median(cpus_s):.2f} s of CPU ({cpus_s[0]:.2f} s the first time)"
            print(f"{form}: {times}, {len(written) / 1000:.0f} kB")
        print(f"{len(report.events)} events, {len(report.history.register)} exceedances, {len(report.alarms)} alarms")


if __name__ == "__main__":
    main()
