"""The early warning and its budget on a face that gets busier: a real one at lower limits, or a simulated one."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import yaml

from benchmarks.measure import seed_option
from firedamp.clock import DAY_MS
from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.site import parse_site
from firedamp.site.warning import WarningSettings
from firedamp_ingest.files import open_export
from firedamp_lab.evaluation.run import evaluate_warnings
from firedamp_lab.simulator import Disturbance, simulate
from firedamp_lab.simulator.plan import DAY_S, draw_plan
from firedamp_presentation.wording import UTC, local

SHOWN = ("Firedamp", "Firedamp at full sensitivity", "Pre-alarm", "Held pre-alarm")
BUDGETS = ({}, {"max_share_in_alert": 0.05, "max_false_per_day": 10})
DAYS = 20


def report(title, read, site, model=None):
    for budget in BUDGETS:
        budgeted = site.model_copy(update={"early_warning": WarningSettings(**budget)})
        with TemporaryDirectory() as scratch:
            found = evaluate_warnings(read, Setup(budgeted, model), Path(scratch))
        print(f"{title}, {len(found.held_out.events)} events, budget {budget or 'not set'}")
        for table, names in (("warnings", SHOWN), ("warning-time-to-limit", None)):
            for (name, _), *cells in found.tables[table].written(str, None):
                if not names or name in names:
                    print(f"  {name:30}", *(f"{text} ({interval})".removesuffix(" ()") for text, interval in cells))


def real(folder, limit):
    """The untrained warning, from the second day on."""
    settings = yaml.safe_load((folder / "site.yaml").read_text())
    for sensor in settings["sensors"].values():
        if sensor.get("target"):
            sensor["warning"] = limit
    site = parse_site(yaml.safe_dump(settings, sort_keys=False))
    blocks = list(open_export(folder / "readings.csv", site).blocks())
    start, end = (local(blocks[0].times_ms[0] + it, UTC).isoformat() for it in (0, DAY_MS))
    report(f"Limit {limit}", lambda: blocks, site, Model.assemble(site, {}, start, end, 0))


def simulated(seed):
    """Trained on the first half. Then cutting releases half as much gas again, and a quarter of the air is lost."""
    half_s = DAYS * DAY_S / 2
    plan = [
        replace(it, strength=1.5 * it.strength) if it.kind == "cutting" and it.start_s > half_s else it
        for it in draw_plan(DAYS, seed)
    ]
    simulation = simulate(DAYS, seed, plan=(*plan, Disturbance("ventilation_fault", half_s, half_s, 0.25)))
    blocks = list(simulation.blocks())
    report(f"Simulated, seed {seed}", lambda: blocks, simulation.site)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path), required=False)
@click.option("--limit", "limits", multiple=True, type=float, help="A warning limit to try on FOLDER's targets.")
@seed_option
def main(folder, limits, seed):
    if not folder:
        simulated(seed)
    for limit in limits:
        real(folder, limit)


if __name__ == "__main__":
    main()
