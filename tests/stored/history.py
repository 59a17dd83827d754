"""What each release has stored: a site in the middle of an event, with its alarm acknowledged.

`make fixtures` writes this release's folder. Once a release is out, its folder never changes.
"""

import gzip
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from firedamp.models import MANIFEST, Model
from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.runtime.local import LocalBackend
from firedamp.schemas.blocks import take
from firedamp.store.engine import SQLITE_FILE
from firedamp.store.migrate import upgrade
from firedamp_cli.backup import back_up
from firedamp_cli.main import main
from firedamp_lab.simulator.export import write_readings
from firedamp_reporting_api.store.forecasts import latest_forecast
from firedamp_reporting_api.store.risk import latest_risk
from firedamp_reporting_api.store.setups import add_model, change_model, publish_site
from tests.support.live import body_of, eventually, live
from tests.support.mines import SMALL_SITE, frames_of, rough_frames, small_site
from tests.support.plans import place, upload
from tests.support.results import gas
from tests.support.servers import cluster_settings, new_deployment, shared_env

HERE = Path(__file__).parent
CURRENT = HERE / version("firedamp")
RELEASES = sorted(path.parent for path in HERE.glob("*/site.yaml"))
# One event has ended, and the second is under way where the stored part stops.
FRAMES = frames_of(small_site(), RETURN=gas((0.4, 80), (1.3, 5), (0.4, 115), (1.6, 10), (1.9, 10), (0.4, 80)))
STORED_FRAMES = 210


@cache
def stored_model(site="small"):
    """As if it had been trained for this site."""
    files = Model.load(CURRENT / "model").files
    return Model(files | {MANIFEST: files[MANIFEST].replace(b'"small"', f'"{site}"'.encode())})


def unpacked(release, name, folder):
    (folder / name).write_bytes(gzip.decompress((release / f"{name}.gz").read_bytes()))
    return folder / name


def items(client, path):
    return client.get(f"/v1/sites/small/{path}").json()["items"]


def send(client, part):
    """And wait for the scorer and the forecaster."""
    frames = take(FRAMES, part)
    client.post("/v1/sites/small/readings", json=body_of(frames)).raise_for_status()

    def has_passed():
        with client.engine.connect() as db:
            risk, forecast = latest_risk(db, "small"), latest_forecast(db, "small").get("RETURN")
        return risk and forecast and min(risk.time_ms, forecast.time_ms) >= frames.times_ms[-1] - 60_000

    eventually(has_passed)


def _train(scratch):
    write_readings(small_site(), [rough_frames(small_site(), 2, 12_000)], scratch / "readings.csv")
    (scratch / "kan.yaml").write_text(SMALL_SITE + "\nforecast: {model: kan}\n")  # this one needs torch
    for site, folder in ((CURRENT / "site.yaml", "model"), (scratch / "kan.yaml", "kan-model")):
        arguments = ["train", scratch / "readings.csv", "--site", site, "--out", CURRENT / folder]
        main(list(map(str, arguments)), standalone_mode=False)


def _run_into_the_event(backend, backup):
    upgrade(backend.engine)
    with backend.engine.begin() as db:
        publish_site(db, SMALL_SITE, "test", "To test with")
        change_model(db, "small", "promote", add_model(db, "small", stored_model()), "test", "To test with")
    with live(backend, sites=()) as client:
        send(client, slice(STORED_FRAMES))
        eventually(lambda: len(items(client, "alarms?kind=limit")) == 2)
        (alarm,) = [it for it in items(client, "alarms?kind=limit") if it["active"]]
        assert client.post(f"/v1/alarms/{alarm['alarm_id']}/acknowledge", json={"comment": "Seen"}).status_code == 200
        over = eventually(lambda: items(client, "exceedances"))[0]["exceedance_id"]
        finding = {"cause": "cutting", "action": "Slowed the shearer"}
        client.post(f"/v1/sites/small/exceedances/{over}/findings", json=finding).raise_for_status()
        upload(client).raise_for_status()
        place(client, RETURN=(0.75, 0.5)).raise_for_status()
    back_up(backend.engine, backup)
    backend.engine.dispose()


def write_fixtures(scratch):
    if CURRENT.exists():
        raise SystemExit(f"{CURRENT.name} has its fixtures. Raise the version or, if it is not out yet, delete them.")
    CURRENT.mkdir()
    (CURRENT / "site.yaml").write_text(SMALL_SITE.lstrip())
    _train(scratch)
    _run_into_the_event(LocalBackend(scratch), scratch / "run.backup")
    with new_deployment(shared_env()) as env:
        settings = cluster_settings(env | {"FIREDAMP_SPOOL_DIR": scratch / "spool"})
        _run_into_the_event(ClusterBackend(settings), scratch / "services.backup")
    for name in (SQLITE_FILE, "run.backup", "services.backup"):
        (CURRENT / f"{name}.gz").write_bytes(gzip.compress((scratch / name).read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_fixtures(Path(folder))
