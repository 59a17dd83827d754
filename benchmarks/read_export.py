"""Reading an export into frames, beside pandas.read_csv on the same file. Each runs in a process of its own."""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.measure import cost_of, seed_option

NAMES = [f"S{number}" for number in range(28)]
SITE = {
    "site": "bench",
    "timezone": "Europe/Warsaw",
    "interval_s": 1,
    "baseline_s": 600,
    "sensors": {name: {"subsystem": "methane", "warning": 1, "alarm": 1.5} for name in NAMES},
}
FIREDAMP = """
import sys
from firedamp.site import parse_site
from firedamp_ingest.files import open_export
for frames in open_export(sys.argv[1], parse_site(sys.argv[2])).blocks(): pass
"""
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1], {})"
FORMS = ["iso", "six-columns", "few-bad", "quoted", "polish", "newest-first", "long-grouped"]
PIECE_ROWS = 100_000


def write(form, rows, seed, path):
    import numpy as np
    import polars as pl

    rng, at = np.random.default_rng(seed), pl.col("time").dt
    options = {"quoted": {"quote_style": "non_numeric"}, "polish": {"separator": ";", "decimal_comma": True}}
    with path.open("wb") as file:
        for start in range(0, rows, PIECE_ROWS):
            numbers = np.arange(start, min(rows, start + PIECE_ROWS))
            ms = 1000 * (rows - numbers if form == "newest-first" else numbers)
            if form == "long-grouped":  # each sensor has its own timestamps
                sensor, step = np.divmod(numbers, -(-rows // len(NAMES)))
                ms = 30_000 * step + 1000 * sensor
                columns = {"sensor": np.array(NAMES)[sensor], "value": rng.integers(0, 30, len(ms)) / 10}
            else:
                columns = {name: rng.integers(0, 30, len(ms)) / 10 for name in NAMES}
            piece = pl.DataFrame({"time": pl.Series(ms + 1_396_310_400_000).cast(pl.Datetime("ms")), **columns})
            times = [at.strftime("%d.%m.%Y %T" if form == "polish" else "%FT%TZ")]
            if form == "six-columns":
                times = [getattr(at, part)().alias(part) for part in "year month day hour minute second".split()]  # noqa: SIM905
            text = piece.select(*times, *columns).write_csv(include_header=not start, **options.get(form, {}))
            if form == "few-bad":
                text = text.replace(",2.9,", ",ERR,", 2).replace(",1.9,", ",", 1).replace(",0.9,", ",,", 5)
            file.write(text.encode())


@click.command(help=__doc__)
@click.argument("forms", nargs=-1, type=click.Choice(FORMS))
@click.option("--rows", default=920_000, show_default=True)
@seed_option
def main(forms, rows, seed):
    # Files are written in another process: a child's peak memory starts at its parent's.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        path = Path(folder) / "export.csv"
        for form in forms or FORMS:
            writer.submit(write, form, rows, seed, path).result()
            options = "sep=';', decimal=','" if form == "polish" else ""
            print(f"{form}, {rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB")
            print("  firedamp", cost_of(sys.executable, "-c", FIREDAMP, path, json.dumps(SITE)))
            print("  pandas  ", cost_of(sys.executable, "-W", "ignore", "-c", PANDAS.format(options), path))


if __name__ == "__main__":
    main()
