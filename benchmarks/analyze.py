"""`firedamp analyze`, from CSV to report, beside what pandas takes only to read the file."""

import sys
from pathlib import Path

import click
import polars as pl
import yaml

from benchmarks.measure import FIREDAMP, SCRATCH, cost_of, seed_option, simulated_file

REAL_LONGWALL = Path(__file__).parents[2] / "shared" / "data" / "longwall-30s"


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


@click.command(help=__doc__)
@click.option("--days", default=106.0, show_default=True)
@click.option("--real", type=Path, default=REAL_LONGWALL, help="A folder with readings.csv and site.yaml.")
@seed_option
def main(days, real, seed):
    print(f"firedamp --help           {cost_of(*FIREDAMP, '--help', repeats=9)}")
    if real.is_dir():
        compare(real.name, real / "readings.csv", real / "site.yaml", repeats=3)
    tenth = simulated_file(days / 10, seed)
    compare(f"{days / 10:g} simulated days", tenth, repeats=3)
    compare("The same with ten times the sensors", widened(tenth, 10))
    compare(f"{days:g} simulated days", simulated_file(days, seed), repeats=3)


if __name__ == "__main__":
    main()
