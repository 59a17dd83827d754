from contextlib import suppress
from math import ceil, isnan
from pathlib import Path

import click
from tqdm import tqdm

from firedamp_lab.simulator import draw_plan, simulate
from firedamp_lab.simulator.export import write_causes, write_readings
from firedamp_lab.simulator.live import in_real_time, simulate_live
from firedamp_lab.simulator.plan import PLANTED, Kind, plant
from firedamp_presentation.wording import counted


@click.command("simulate")
@click.option("--days", type=click.FloatRange(0.001, 3660), default=3.0, help="How long to simulate.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same mine.")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The CSV file to write.")
@click.option(
    "--plant", "planted", type=click.Choice(list(PLANTED)), multiple=True, help="Add this in the second half."
)
@click.option("--live", is_flag=True, help="Write only readings: those of the last --days, then a new row each second.")
def command(days: float, seed: int, out: Path, planted: tuple[Kind, ...], live: bool) -> None:
    """Write a simulated 28-sensor longwall at 1 Hz, its site file and the true cause of each event."""
    if isnan(days):
        raise click.BadParameter("give a number.", param_hint="--days")
    if out.suffix.lower() != ".csv":
        raise click.BadParameter(
            "the readings are written as CSV, so give a name that ends in .csv.", param_hint="--out"
        )
    if live:
        if planted:
            raise click.UsageError("--plant needs a run that has an end, so it cannot go with --live.")
        _write_live(days, seed, out)
        return
    site_path, causes_path = out.with_suffix(".yaml"), out.with_suffix(".causes.csv")
    simulation = simulate(
        days, seed, plan=(*draw_plan(days, seed), *(plant(kind, days) for kind in dict.fromkeys(planted)))
    )
    if site_path.exists() and b"site: simulated-longwall" not in site_path.read_bytes():
        raise click.ClickException(f"{site_path} is another site's file and would be overwritten. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    blocks = tqdm(simulation.blocks(), total=ceil(2 * days), unit="half-day", disable=None, delay=1, leave=False)
    write_readings(simulation.site, blocks, out)
    site_path.write_text(simulation.site_text, encoding="utf-8")
    write_causes(simulation.events, causes_path)
    click.echo(f"Wrote {out} with {counted(len(simulation.events), 'event')}, {site_path} and {causes_path}.")


def _write_live(days: float, seed: int, out: Path) -> None:
    simulation = simulate_live(days, seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    click.echo(f"Adding a row to {out} each second. Gas reaches its limit in about five minutes. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        write_readings(simulation.site, in_real_time(simulation.blocks()), out)
