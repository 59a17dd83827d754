"""The rules and the dashboard, and a real Prometheus to ask their queries of."""

import json
import re
from contextlib import contextmanager

import httpx
import yaml

from tests.deploy.tools import ROOT, running, tools
from tests.support.live import eventually, free_port

MONITORING = ROOT / "infra" / "monitoring"
(GROUP,) = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule["expr"] for rule in GROUP["rules"]}
PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"].replace("$__rate_interval", "1m") for panel in PANELS for target in panel["targets"]]
ONLY_AFTER_TROUBLE = re.compile("retries|dead_letters|unknown_messages")


def scrape_job():
    (job,) = yaml.safe_load((MONITORING / "prometheus.yml").read_text())["scrape_configs"]
    return job | {"scrape_interval": "1s"}


@contextmanager
def prometheus(folder, job):
    """Gives a function from a query to its series."""
    (folder / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"

    def ask(query):
        answer = client.get("/api/v1/query", params={"query": query})
        assert answer.is_success, answer.text
        return answer.json()["data"]["result"]

    with (
        running(folder / "prometheus.log", tools() / "prometheus", f"--web.listen-address={address}", cwd=folder),
        httpx.Client(base_url=f"http://{address}", trust_env=False) as client,
    ):
        yield ask


def see_that_all_is_well(ask, send_reading):
    """Every panel has data, and no alert's condition holds."""

    def all_is_well():
        send_reading()
        assert [query for query in QUERIES if not ask(query) and not ONLY_AFTER_TROUBLE.search(query)] == []
        assert [name for name, condition in ALERTS.items() if ask(condition)] == []
        return True

    eventually(all_is_well, 120)
