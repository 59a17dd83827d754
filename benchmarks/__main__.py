"""Every benchmark, one after another: `make bench`. With names, only those."""

import subprocess
import sys
import time

import click

RUNS = (
    "analyze",
    "read_export",
    "report",
    "review",
    "evaluate",
    "forecast",
    "kan_head",
    "ingest",
    "sources",
    "scoring",
    "backfill",
    "backfill --way run",
    "latency --sites 200",
    "latency --sites 1000",
    "latency --way run --sites 20 --seconds 60",
    "protocols",
    "memory",
    "resources",
    "store",
    "api",
    "queries",
    "queries --way run",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(sorted({run.split()[0] for run in RUNS})))
def main(names):
    failed = []
    for run in RUNS:
        name, *options = run.split()
        if name in names or not names:
            print(f"\n== {run}", flush=True)
            started_s = time.monotonic()
            if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode:
                failed.append(run)
            print(f"({time.monotonic() - started_s:.0f} s)", flush=True)
    if failed:
        raise click.ClickException(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
