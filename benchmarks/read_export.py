"""Reading an export into frames, beside pandas.read_csv on the same file. Each runs in a process of its own.

python benchmarks/read_export.py [ROWS] [FORM...]
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

NAMES = [f"S{number}" for number in range(28)]
SITE = "{site: bench, timezone: Europe/Warsaw, interval_s: 1, baseline_s: 600, sensors: {%s}}" % ", ".join(  # noqa: UP031
    f"{name}: {{subsystem: methane, warning: 1, alarm: 1.5}}" for name in NAMES
)
FORMS = ["iso", "six-columns", "few-bad", "quoted", "polish", "newest-first", "long-grouped"]
PIECE_ROWS = 100_000


def write(form, rows, path):
    import numpy as np
    import polars as pl

    rng, at = np.random.default_rng(0), pl.col("time").dt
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


def read(reader, form, path):
    if reader == "pandas":
        import pandas as pd

        def work():
            return len(pd.read_csv(path, **({"sep": ";", "decimal": ","} if form == "polish" else {})))
    else:
        from firedamp.site import parse_site
        from firedamp_ingest.files import open_export

        def work():
            return sum(map(len, open_export(path, parse_site(SITE)).blocks()))

    wall, cpu = time.perf_counter(), time.process_time()
    rows = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{form:13} {reader:9} {rows:>10,} rows {wall:6.2f} s {cpu:6.2f} s of CPU {peak_mb:6.0f} MB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", form, rows, path]:
            write(form, int(rows), Path(path))
        case ["firedamp" | "pandas" as reader, form, _, path]:
            read(reader, form, Path(path))
        case arguments:
            rows, *forms = arguments or ["9200000"]
            with TemporaryDirectory() as folder:
                for form in forms or FORMS:
                    for step in ("write", "firedamp", "pandas"):
                        command = [sys.executable, "-W", "ignore", __file__, step, form, rows, f"{folder}/export.csv"]
                        subprocess.run(command, check=True)
