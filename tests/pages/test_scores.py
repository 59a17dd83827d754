"""The scores of models on the console. Scores go by the readings' clock, so hours pass in one request."""

import re

import numpy as np

from firedamp_reporting_api.store.setups import add_model
from tests.access.test_versions import WHY, text_of
from tests.analysis.test_warning import DEFAULT_PLAN, NEVER, WarningPlan, model_of
from tests.support.live import body_of, eventually, live
from tests.support.mines import frames_of, small_site
from tests.support.people import ok

MODELS = "/sites/small/models"
GAS = ([0.4] * 100 + [0.9] * 20 + [1.0] * 5) * 10  # three and a half hours, with ten events


def test_scores_and_the_stale_badge_follow_the_model_in_force(tmp_path):
    site = small_site()
    with live(tmp_path, "ingest", "risk-scorer", "forecaster", "reporting-api") as mine:
        with mine.engine.begin() as connection:
            plans = NEVER, WarningPlan(DEFAULT_PLAN.weights, None)
            bad, good = (add_model(connection, "small", model_of(site, plan)) for plan in plans)

        def change(action, version):
            ok(mine.post(f"/v1{MODELS}/{action}", json=WHY | {"version": version}))

        def after_hours(turn, *wanted):
            frames = frames_of(site, (np.arange(len(GAS)) + turn * len(GAS)) * 10, RETURN=GAS)
            ok(mine.post("/v1/sites/small/readings", json=body_of(frames, backfill=True)))
            eventually(lambda: all(re.search(pattern, text_of(mine, MODELS)) for pattern in wanted))

        after_hours(0, "In force untrained", "RETURN In force")
        change("promote", bad)
        change("shadow", good)
        assert text_of(mine, MODELS).count("No score yet: the first comes") == 2
        after_hours(1, rf"In force {bad} \d+ 0% .*Stale.* Shadow {good} \d+ 100%", "RETURN In force.*RETURN Shadow")
        assert "Stale model The early warning" in text_of(mine, "/sites/small")

        change("promote", good)
        assert "Stale" not in text_of(mine, MODELS) + text_of(mine, "/sites/small")
        after_hours(2, rf"In force {good} \d+ 100%")
        assert not re.search("Stale|Shadow", text_of(mine, MODELS))
