"""The outlook's Brier score on the real hourly record from day 21, over a grid of targets and limits."""

import numpy as np
import yaml

from firedamp.clock import DAY_MS
from firedamp.runtime.stage import Setup
from firedamp.schemas.outlooks import Outlook, ShiftOutcome, ShiftPlan
from firedamp.site import parse_site
from firedamp_forecaster.outlook.stage import ShiftOutlook
from firedamp_ingest.files import open_export
from firedamp_reporting_api.outlook.scores import RULES, chances_of, score_outlooks
from tests.support.contract import only, run
from tests.support.mines import REAL_DATA

RECORD = REAL_DATA / "silesia-2014" / "hourly-highs"
# The method was chosen on the first grid. The second was first scored afterwards.
CHOSEN_ON = {
    "MM263 MM264 MM256": (0.7, 0.8, 1.0, 1.2),
    "MM263": (0.6, 1.0),
    "MM264": (0.8, 1.0),
    "MM256": (0.8, 1.0),
    "MM264 MM256": (1.3,),
    "MM211": (1.0,),
    "MM261": (0.3,),
    "MM262": (0.4,),
}
SCORED_AFTERWARDS = {
    "MM263 MM264 MM256": (0.9, 1.1, 1.4),
    "MM263": (0.8,),
    "MM264": (1.2,),
    "MM256": (1.2,),
    "MM211": (0.8, 0.9),
    "MM261 MM262": (0.2,),
}


def row(targets, limit):
    keys = yaml.safe_load(RECORD.with_suffix(".yaml").read_text())
    for name, sensor in keys["sensors"].items():
        sensor |= {"target": True, "warning": limit, "alarm": None} if name in targets.split() else {"target": False}
    site = parse_site(yaml.safe_dump(keys, sort_keys=False))
    blocks = list(open_export(RECORD.with_suffix(".csv"), site).blocks())
    said = run(ShiftOutlook(Setup(site)), blocks)
    outcomes = only(ShiftOutcome, said)
    plans = [
        ShiftPlan(start_ms=it.start_ms, cutting_hours=it.cutting_hours, pressure_change_hpa=it.pressure_change_hpa)
        for it in outcomes
    ]
    planned = chances_of(only(Outlook, run(ShiftOutlook(Setup(site), ahead=False), [*plans, *blocks])))
    outlooks = [it for it in only(Outlook, said) if it.start_ms >= blocks[0].times_ms[0] + 21 * DAY_MS]
    scores = {it.method: it for it in score_outlooks(outlooks, outcomes, others={"hindsight_plan": planned}).methods}
    rule = min((scores[name] for name in RULES), key=lambda it: it.brier.value)
    reached = {it.start_ms: it.reached for it in outcomes if it.reached is not None}
    share = np.mean([reached[it.start_ms] for it in outlooks if it.start_ms in reached])
    figures = (scores[name].brier.value for name in ("outlook", "hour_ahead", "hindsight_plan", rule.method))
    gain = f"{rule.difference.low:.3f} to {rule.difference.high:.3f}"
    return [targets.replace(" ", ", "), str(limit), f"{share:.0%}", *(f"{it:.3f}" for it in figures), gain]


def main():
    print(
        "| Targets | Limit | Shifts that reach it | At the start | An hour before | Perfect plan | Best rule | Gain |"
    )
    for grid in (CHOSEN_ON, SCORED_AFTERWARDS):
        for targets, limits in grid.items():
            for limit in limits:
                print("|", " | ".join(row(targets, limit)), "|", flush=True)
        print()


if __name__ == "__main__":
    main()
