"""`firedamp analyze`, from CSV to report, beside what pandas takes only to read the file."""

import argparse
import sys
from pathlib import Path

import polars as pl
import yaml

from benchmarks.measure import FIREDAMP, SCRATCH, cost_of, simulated_file


def widened(path, times):
    """The same mine with each sensor `times` times over. The copies are not targets."""
    wide = path.with_stem(f"{path.stem}-wide")
    site = yaml.safe_load(path.with_suffix(".yaml").read_text())
    copies = {f"{name}_{copy}": name for copy in range(1, times) for name in site["sensors"]}
    site["sensors"] |= {copy: site["sensors"][name] | {"target": False} for copy, name in copies.items()}
    wide.with_suffix(".yaml").write_text(yaml.safe_dump(site, sort_keys=False))
    columns = [pl.col(name).alias(copy) for copy, name in copies.items()]
    pl.scan_csv(path, infer_schema=False).with_columns(columns).sink_csv(wide)
    return wide


def compare(name, path, site=None, repeats=1):
    analyze = [*FIREDAMP, "analyze", path, "--site", site or path.with_suffix(".yaml"), "--out", SCRATCH / "analysis"]
    reading = cost_of(sys.executable, "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", path, repeats=repeats)
    ours = cost_of(*analyze, "--no-forecast", repeats=repeats)
    print(f"{name}, {path.stat().st_size / 1e6:,.1f} MB")
    print(f"  pandas.read_csv alone   {reading}")
    print(f"  analyze --no-forecast   {ours}, {ours.wall_s / reading.wall_s:.2f} times pandas")
    print(f"  analyze                 {cost_of(*analyze, repeats=repeats)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=106)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--real", type=Path, help="a folder with readings.csv and site.yaml")
    options = parser.parse_args()

    print(f"firedamp --help           {cost_of(*FIREDAMP, '--help', repeats=9)}")
    if options.real:
        compare(options.real.name, options.real / "readings.csv", options.real / "site.yaml", repeats=3)
    tenth = simulated_file(options.days / 10, options.seed)
    compare(f"{options.days / 10:g} simulated days", tenth)
    compare("The same with ten times the sensors", widened(tenth, 10))
    compare(f"{options.days:g} simulated days", simulated_file(options.days, options.seed))
