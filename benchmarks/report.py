"""How long report.html takes to write and to open, with few events and with many."""

import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from msgspec.structs import replace as changed

from benchmarks.measure import seed_option
from firedamp.runtime.stage import Setup
from firedamp_cli.analysis.run import analyze
from firedamp_lab.simulator import simulate
from firedamp_lab.simulator.export import write_readings
from firedamp_reporting_api.file_report import render_report
from tests.support.chromium import chromium_page


def with_events(findings, count):
    """The events that have a path, repeated under new ids."""
    explained = [event for event in findings.events if findings.networks[event.event_id].paths]
    copies = {f"event-{number}": event for number, event in zip(range(count), cycle(explained))}
    return replace(
        findings,
        events=[changed(event, event_id=name) for name, event in copies.items()],
        networks={name: findings.networks[event.event_id] for name, event in copies.items()},
        exceedances=sorted(findings.exceedances * (count // len(explained)), key=lambda row: row.start_ms),
    )


@click.command(help=__doc__)
@seed_option
def main(seed):
    with TemporaryDirectory() as scratch, chromium_page("file://") as page:
        folder, simulation = Path(scratch), simulate(6, seed)
        write_readings(simulation.site, simulation.blocks(), folder / "readings.csv")
        findings = analyze(folder / "readings.csv", Setup(simulation.site), folder, forecast=False)
        print("events   write (CPU)   open in Chromium   size")
        for count in (33, 800):
            many, report, started = with_events(findings, count), folder / f"{count}.html", time.process_time()
            report.write_text(render_report(many), encoding="utf-8")
            written_s, started = time.process_time() - started, time.perf_counter()
            page.goto(report.as_uri())
            page.evaluate("document.body.offsetHeight")  # waits for the layout
            opened_s = time.perf_counter() - started
            print(f"{count:6}   {written_s:9.2f} s   {opened_s:14.2f} s   {report.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
