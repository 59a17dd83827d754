"""The fault drill: `make drill`. docs/drill.md describes it."""

import shutil
import sys
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from tests.drill.feeder import SITE_TEXTS
from tests.drill.judged.scenes import SCENES, play
from tests.drill.plan import ORDER, draw_rounds
from tests.drill.run import Run
from tests.drill.systems import one_process, seven_services

RECOVERY_P95_S = 15
EXAMPLES = 3
CHECKOUT = Path(__file__).parents[2]
KINDS = [kind for kind in ORDER if "scale" not in kind]


@click.command(context_settings={"show_default": True})
@click.option("--faults", default=120, help="For the seven services.")
@click.option("--run-faults", default=24, help="For 'firedamp run'.")
@click.option("--seed", default=1)
@click.option("--scene", "scenes", multiple=True, type=click.Choice(list(SCENES)), help="Judge these, not all.")
@click.option("--only", type=click.Choice([*KINDS, "judged", "compared"]), help="One kind of fault, or one part.")
@click.option(
    "--product",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Judge the code of another checkout. Nothing is compared.",
)
@click.option("--without-guard", is_flag=True, help="Remove the checkpoint's guard. The drill must then fail.")
@click.option("--untimed", is_flag=True, help="Do not judge the recovery, as on a busy machine.")
@click.option("--logs", default="out/drill", type=click.Path(file_okay=False, path_type=Path), help="Logs go here.")
def main(faults, run_faults, seed, scenes, only, product, without_guard, untimed, logs):
    """Break Firedamp while it works. Compare what it stored with an undisturbed run, and judge what it sounded."""
    verdicts = {}
    if only != "judged" and not product:
        verdicts |= _compared_part(
            faults, run_faults, seed, only if only in KINDS else None, without_guard, untimed, logs
        )
    if only in (None, "judged"):
        for name in scenes or SCENES:
            verdicts[name] = _judged_scene(name, product or CHECKOUT, untimed, logs)
    if not verdicts:
        raise click.UsageError("These options leave nothing to drill.")
    print()
    for name, (passed, figures) in verdicts.items():
        print(f"{'PASSED' if passed else 'FAILED'}: {name}, {figures}")
    sys.exit(not all(passed for passed, _ in verdicts.values()))


def _judged_scene(name, product, untimed, logs):
    print(f"\n{name}", flush=True)
    findings, shift = play(name, _emptied(logs / name.replace(" ", "-")), product, untimed)
    for finding in findings:
        print(f"    {finding}", flush=True)
    figures = f"findings {len(findings)}, horns {sum(len(mine.horns) for mine in shift.mines)}"
    if shift.mines[0].story.outages:
        figures += f", agreed after {shift.agreed_s:.1f} s" if shift.agreed_s else ", did not agree"
    return not findings, figures


def _compared_part(faults, run_faults, seed, only, without_guard, untimed, logs):
    verdicts = {}
    for name, start, count in [("firedamp run", one_process, run_faults), ("seven services", seven_services, faults)]:
        if rounds := draw_rounds(count, seed, start is one_process, only):
            print(f"\n{name}: {count} faults in {len(rounds)} rounds", flush=True)
            env = {"DRILL_WITHOUT_GUARD": "yes"} if without_guard else {}
            with start(_emptied(logs / start.__name__), SITE_TEXTS, env) as system:
                found = Run(system, rounds, seed).play(disturbed=True)
            with one_process(_emptied(logs / "undisturbed"), SITE_TEXTS, {}) as system:
                expected = Run(system, rounds, seed).play(disturbed=False)
            verdicts[name] = _compare(expected, found, untimed)
    return verdicts


def _emptied(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder.resolve()


def _compare(expected, found, untimed):
    by_kind = defaultdict(list)
    for kind, took_s in sorted(found.recoveries_s, key=lambda pair: ORDER.index(pair[0])):
        by_kind[kind].append(took_s)
    by_kind["all"] = everything = [took_s for _, took_s in found.recoveries_s]
    print(f"\n{'recovery, s':20}{'faults':>8}{'median':>8}{'longest':>8}")
    for kind, took_s in by_kind.items():
        print(f"{kind:20}{len(took_s):8}{np.median(took_s):8.1f}{max(took_s):8.1f}")

    lost = twice = 0
    surprises = expected.surprises + found.surprises
    print(f"\n{'':20}{'expected':>10}{'lost':>8}{'surplus':>8}")
    for name, rows in expected.ledger.items():
        missing, surplus = rows - found.ledger[name], found.ledger[name] - rows
        lost, twice = lost + missing.total(), twice + surplus.total()
        print(f"{name:20}{rows.total():10}{missing.total():8}{surplus.total():8}")
        for sign, differing in (("-", missing), ("+", surplus)):
            for row in sorted(map(str, differing))[:EXAMPLES]:
                print(f"    {sign} {row[:220]}")
        if not rows:
            surprises.append(f"The undisturbed run has no {name}, so nothing was compared")
    print(f"Webhooks sent again under the same id: {found.sent_again}")
    for surprise in sorted(set(surprises)):
        print(f"Surprise, {surprises.count(surprise)} times: {surprise}")

    p95_s = np.percentile(everything, 95, method="higher")
    passed = not (lost or twice or surprises) and (untimed or p95_s <= RECOVERY_P95_S)
    return passed, f"{len(everything)} faults: lost {lost}, stored twice {twice}, recovery p95 {p95_s:.1f} s"


main()
