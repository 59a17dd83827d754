"""The tables of docs/forecast-accuracy.md, from folders that each hold readings.csv and site.yaml."""

from pathlib import Path

import click

from firedamp.schemas.forecasts import STEPS
from firedamp.site import load_site
from firedamp_forecaster.history import minutes_of
from firedamp_ingest.files import open_export
from firedamp_lab.evaluation.forecast.comparison import compare_forecasts

HEADER = "| Method | Ratio (90% interval) | MSE | MAE | MAPE | R² | Coverage | Width |\n" + "|---" * 8 + "|"


def line(ten, one):
    """Each cell has steps 1 to 10, then step 1."""
    formats = {"mse": ".2e", "mae": ".4f", "mape": ".2f", "r2": ".3f", "coverage": ".3f", "width": ".3f"}
    ratio = f"{ten.ratio.value:.3f} ({ten.ratio.low:.2f}–{ten.ratio.high:.2f}) / {one.ratio.value:.3f}"
    cells = (" / ".join(format(getattr(row.scores, name), how) for row in (ten, one)) for name, how in formats.items())
    return f"| {' | '.join([ten.method, ratio, *cells])} |"


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option("--method", "methods", multiple=True, help="Score only the methods of these names.")
def main(folders, methods):
    for folder in folders:
        site = load_site(folder / "site.yaml")
        minutes = minutes_of(site, open_export(folder / "readings.csv", site).blocks())
        comparison = compare_forecasts(site, minutes, deep=True, only=methods, progress=True)
        rows = {(row.sensor, row.method, row.steps): row for row in comparison.rows}
        for target in site.targets:
            print(f"\n### {site.site}, {target}\n\n{HEADER}")
            tens = [row for row in comparison.rows if row.sensor == target and row.steps == STEPS]
            for ten in sorted(tens, key=lambda row: row.scores.mse):
                print(line(ten, rows[target, ten.method, 1]))
        print("", *comparison.notes, sep="\n", flush=True)


if __name__ == "__main__":
    main()
