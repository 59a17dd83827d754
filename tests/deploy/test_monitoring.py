import re

import pytest

from tests.deploy.gas import SITE_TEXT, send_methane
from tests.deploy.monitoring import ALERTS, MONITORING, QUERIES, prometheus, scrape_job, see_that_all_is_well
from tests.deploy.tools import ROOT, run, tools
from tests.support.live import firedamp_run


def test_promtool_accepts_the_rules_and_their_timelines():
    run(tools() / "promtool", "check", "rules", "--lint-fatal", MONITORING / "alerts.yml")
    run(tools() / "promtool", "test", "rules", ROOT / "tests" / "deploy" / "alert_timelines.yml")


def test_each_alert_has_a_timeline_and_a_section_in_the_runbook():
    timelines = (ROOT / "tests" / "deploy" / "alert_timelines.yml").read_text()
    assert set(re.findall(r'alertname="(\w+)"', timelines)) == ALERTS.keys()
    runbook = (ROOT / "docs" / "runbook.md").read_text()
    assert set(re.findall(r"^#+ (Firedamp\w+)$", runbook, re.MULTILINE)) == ALERTS.keys()


@pytest.fixture(scope="module")
def firedamp(tmp_path_factory):
    with firedamp_run(tmp_path_factory.mktemp("firedamp"), sites=[SITE_TEXT]) as process:
        yield process


def test_every_metric_that_is_asked_for_exists(firedamp):
    kinds = dict(re.findall(r"^# TYPE (\w+) (\w+)$", firedamp.client.get("/metrics").text, re.MULTILINE))
    served = {
        name + end for name, kind in kinds.items() for end in (["_bucket", "_count"] if kind == "histogram" else [""])
    }
    asked = set(re.findall(r"\b(?:firedamp|process)_\w+", " ".join([*QUERIES, *ALERTS.values()])))
    assert len(asked) > 10
    assert asked - served == set()


def test_in_a_real_prometheus_the_dashboard_fills_and_no_alert_holds(firedamp, tmp_path):
    target = {"targets": [f"127.0.0.1:{firedamp.port}"], "labels": {"component": "all"}}
    job = scrape_job() | {"kubernetes_sd_configs": [], "relabel_configs": [], "static_configs": [target]}
    with prometheus(tmp_path, job) as ask:
        see_that_all_is_well(ask, lambda: send_methane(firedamp.client, 0.3))
