import csv
import io
from contextlib import ExitStack

import networkx as nx
import numpy as np
import pytest
from jsonschema import Draft202012Validator

from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.schemas.blocks import join
from firedamp.schemas.detections import Event
from firedamp.schemas.forecasts import Forecasts
from firedamp.schemas.frames import StrayFrames
from firedamp.schemas.networks import Network
from firedamp.schemas.risk import Risk
from firedamp.site import parse_site
from firedamp_ingest.store import record_readings
from firedamp_reporting_api.bodies import exports
from firedamp_reporting_api.times import format_time
from tests.support.contract import only
from tests.support.live import live
from tests.support.mines import SMALL_SITE, frames_of, rough_frames
from tests.support.results import record, record_everything
from tests.support.servers import cluster_settings, new_deployment, shared_env

FORMULA = "=1+RETURN"
TEXT = SMALL_SITE.replace("RETURN", f'"{FORMULA}"')
SITE = parse_site(TEXT)
FRAMES = rough_frames(SITE, 1, 1500)
EMPTY = SMALL_SITE.replace("site: small", "site: empty")
PATHS = (
    *("readings", "readings/summary", "readings/frames", "readings/set-aside", "risk", "risk/frames", "events"),
    *("recurrence", "exceedances", "unobserved", "forecasts", "forecasts/latest", "forecasts/scores"),
)
DOWNLOADS = ("readings.csv", "risk.csv", "events.csv", "exceedances.csv", "forecasts.csv")


class Api:
    def __init__(self, client):
        self.client = client
        self.said = record_everything(client.engine, SITE, [FRAMES], site_version=1)
        ahead = frames_of(SITE, [10**9], FACE=[1.9])
        record(client.engine, record_readings, StrayFrames(reason="future", frames=ahead, received_ms=0))

    def get(self, path, status=200, **params):
        response = self.client.get(f"/v1/sites/small/{path}", params=params)
        assert response.status_code == status, response.text
        return response.json()

    def every(self, path, **params):
        page = self.get(path, **params)
        return page["items"] + (self.every(path, **params | {"cursor": page["next"]}) if page["next"] else [])

    def table(self, path, **params):
        response = self.client.get(f"/v1/sites/small/{path}", params=params)
        assert response.headers["content-type"].startswith("text/csv")
        return list(csv.DictReader(io.StringIO(response.text)))


@pytest.fixture(scope="module", params=["sqlite", pytest.param("timescaledb", marks=pytest.mark.servers)])
def api(request, tmp_path_factory):
    with ExitStack() as stack:
        backend = tmp_path_factory.mktemp("api")
        if request.param == "timescaledb":
            backend = ClusterBackend(cluster_settings(stack.enter_context(new_deployment(shared_env()))))
        yield Api(stack.enter_context(live(backend, "reporting-api", sites=[TEXT, EMPTY])))


def test_events_are_listed_as_in_events_csv(api):
    events = [event for event in only(Event, api.said) if not event.ongoing]
    expected = [(it.event_id, format_time(it.start_ms), format_time(it.end_ms), it.severity, it.peak) for it in events]
    items = api.every("events", limit=2)
    assert len(items) > 4
    assert [tuple(item[key] for key in ("event_id", "start", "end", "severity", "peak")) for item in items] == expected
    assert api.every("events", limit=2, order="newest") == items[::-1]
    assert api.every("events", start=items[1]["end"], end=items[3]["start"]) == items[1:3]
    assert api.every("events", severity="alarm") == [item for item in items if item["severity"] == "alarm"]
    assert api.get(f"events/{items[0]['event_id']}") == items[0]
    assert [row["start"] for row in api.table("events.csv")] == [item["start"] for item in items]


def test_an_event_has_its_network_and_a_period_its_critical_variables(api):
    network = max(only(Network, api.said), key=lambda network: len(network.edges))
    given = api.get(f"events/{network.event_id}/network")
    assert [edge["rho"] for edge in given["edges"]] == [edge.rho for edge in network.edges] != []
    assert given["build_up"]["times"][0] == format_time(int(network.build_up.times_ms[0]))
    graphml = api.client.get(f"/v1/sites/{SITE.site}/events/{network.event_id}/network.graphml")
    assert set(nx.parse_graphml(graphml.text).edges) == {(edge.source, edge.target) for edge in network.edges}
    assert f"{network.event_id}.graphml" in graphml.headers["content-disposition"]
    assert "no event" in api.get("events/none/network.graphml", 404)["detail"]
    recurrence = api.get("recurrence")
    assert recurrence["events"] == len(only(Network, api.said))
    assert recurrence["critical"][0]["sensor"] in SITE.names
    assert "no event" in api.get("events/none/network", 404)["detail"]


def test_a_thinned_trend_keeps_the_peak(api):
    span = {"start": "2020-01-06T00:00:00Z", "end": "2020-01-08T00:00:00Z", "points": 12}
    trend, summary = api.get("readings", sensor="FACE", **span), api.get("readings/summary")
    assert len(trend["times"]) <= 12
    assert max(trend["series"]["FACE"]["high"]) == summary["FACE"]["high"] == np.nanmax(FRAMES.values[1])
    highs = api.get("risk", **span)["series"]["risk"]["high"]
    assert max(filter(None, highs)) == np.nanmax(join(only(Risk, api.said)).risk)
    assert api.get("readings")["end"] == format_time(int(FRAMES.times_ms[-1]) + 1)


def test_every_reading_comes_back_with_its_mark(api, monkeypatch):
    monkeypatch.setattr(exports, "_CELLS_AT_ONCE", 4000)
    frames, rows = api.every("readings/frames", limit=700), api.table("readings.csv")
    assert (
        [row["time"] for row in rows]
        == [it["time"] for it in frames]
        == list(map(format_time, FRAMES.times_ms.tolist()))
    )
    np.testing.assert_array_equal([frame["values"].get("FACE", np.nan) for frame in frames], FRAMES.values[1])
    np.testing.assert_array_equal([float(row["FACE"] or "nan") for row in rows], FRAMES.values[1])
    marks = ["out_of_range" if value == -255 else "" for value in FRAMES.values[1]]
    assert [row["FACE mark"] for row in rows] == [frame["marks"].get("FACE", "") for frame in frames] == marks
    (ahead,) = api.every("readings/set-aside")
    assert (ahead["reason"], ahead["values"]["FACE"]) == ("future", 1.9)


def test_risk_and_forecasts_come_back_whole(api):
    risk, rows = join(only(Risk, api.said)), api.table("risk.csv")
    np.testing.assert_array_equal([float(row["risk"] or "nan") for row in rows], risk.risk)
    assert [row["trigger"] == "true" for row in rows] == risk.trigger.tolist()
    assert [int(row["stage"] or -1) for row in rows] == risk.stage.tolist()
    assert [item["warning"] for item in api.every("risk/frames", limit=1000)] == risk.warning.tolist()

    means = join(only(Forecasts, api.said)).mean[0].T
    assert [float(row["mean"]) for row in api.table("forecasts.csv")] == means[~np.isnan(means)].tolist()
    assert api.every("forecasts/latest") == api.every("forecasts", limit=100)[-1:]


def test_a_sensor_name_cannot_become_a_formula(api):
    assert f"'{FORMULA}" in api.table("readings.csv")[0]
    for path in ("events.csv", "exceedances.csv", "forecasts.csv"):
        sensors = {row["sensor"] for row in api.table(path)}
        assert f"'{FORMULA}" in sensors
        assert FORMULA not in sensors


def test_the_register_and_unobserved_time_are_paged_without_loss(api):
    end = "2020-01-07T00:00:00Z"
    for path in ("exceedances", "unobserved"):
        assert api.every(path, limit=7, end=end) == api.get(path, limit=1000, end=end)["items"] != []
    assert {item["direction"] for item in api.every("exceedances", sensor="AIR")} == {"low"}


@pytest.mark.parametrize("path", PATHS + DOWNLOADS)
def test_a_site_without_results_answers_and_an_unknown_one_does_not(api, path):
    assert api.client.get(f"/v1/sites/empty/{path}").status_code == 200
    ages = {"start": "1900-01-01T00:00:00Z", "end": "8999-01-01T00:00:00Z"}
    assert api.client.get(f"/v1/sites/small/{path}", params=ages).status_code == 200
    assert api.client.get(f"/v1/sites/nowhere/{path}").status_code == 404
    assert api.client.get(f"/v1/sites/small/{path}", headers={"Authorization": ""}).status_code == 401


def test_bad_questions_are_refused_with_their_cause(api):
    assert "no sensor called FAEC" in api.get("readings", 404, sensor="FAEC")["detail"]
    assert "points" in api.get("readings", 422, points=10**6)["detail"]
    assert "cursor" in api.get("readings/frames", 422, cursor="nonsense")["detail"]
    assert "zone" in api.get("events", 422, start="2020-01-06T00:00:00")["detail"]


def test_the_openapi_document_is_valid_for_its_version(api):
    from schemathesis.openapi import from_dict

    document = api.client.get("/openapi.json").json()
    assert document["openapi"] == "3.1.0"
    from_dict(document).validate()


def test_answers_fit_the_openapi_document(api):
    document = api.client.get("/openapi.json").json()
    event_id = api.get("events")["items"][0]["event_id"]
    for path in (*PATHS, "events/{event_id}/network"):
        answer = document["paths"][f"/v1/sites/{{site}}/{path}"]["get"]["responses"]["200"]
        schema = answer["content"]["application/json"]["schema"] | {"components": document["components"]}
        Draft202012Validator(schema).validate(api.get(path.format(event_id=event_id), limit=20))
    for name in ("EventItem", "ExceedanceItem", "ForecastItem", "RiskItem", "SummaryItem", "TrendItem", "FrameItem"):
        schema = document["components"]["schemas"][name]
        Draft202012Validator(schema | {"components": document["components"]}).validate(schema["examples"][0])
