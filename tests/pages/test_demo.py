import re
import signal
import socket
import subprocess
import sys

import httpx

from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.detections import Event
from firedamp.schemas.risk import Drivers, EarlyWarning
from firedamp_cli.demo_mine import HISTORY_S, DemoMine
from firedamp_event_detector.stage import EventDetector
from firedamp_risk_scorer.stage import RiskScorer


def test_within_two_minutes_the_build_up_is_warned_of_passes_its_limit_and_is_explained():
    mine = DemoMine()
    frames, setup = next(mine.simulate(build_up_s=HISTORY_S).blocks()), Setup(mine.site)
    ready_ms = int(frames.times_ms[HISTORY_S])
    said = list(run_offline([frames], [EventDetector(setup), RiskScorer(setup)], None))
    event = next(it for it in said if isinstance(it, Event) and it.start_ms > ready_ms - 1_800_000)
    assert 30_000 < event.start_ms - ready_ms < 90_000
    before = [it for it in said if isinstance(it, EarlyWarning) and it.at_ms < event.start_ms - 10_000]
    assert before[-1].active
    causes = next(it for it in said if isinstance(it, Drivers) and it.at_ms >= event.start_ms).causes
    assert [cause.kind for cause in causes[:2]] == ["air_loss", "cutting"]
    assert before[-1].causes[0].kind != "unknown"


def test_it_runs_over_an_earlier_demo_with_its_port_taken_and_stops_at_ctrl_c(tmp_path):
    folder = tmp_path / "firedamp-demo"
    folder.mkdir()
    (folder / "report.html").write_text("An earlier one")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "firedamp_cli", "demo", "--port", str(taken.getsockname()[1])]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as demo:
            try:
                said = ""
                while "Ctrl-C" not in said:
                    said += (line := demo.stdout.readline())
                    assert line, said
                url, name, password = (re.search(rf"{key}: +(\S+)", said)[1] for key in ("Console", "Name", "Password"))
                with httpx.Client(base_url=url, trust_env=False, timeout=60) as console:
                    console.post("/v1/session", json={"name": name, "password": password}).raise_for_status()
                    assert console.get("/v1/sites/simulated-longwall/events").json()["items"]
                    assert "95% interval" in console.get("/sites/simulated-longwall").text
                demo.send_signal(signal.SIGINT)
                said += demo.communicate(timeout=60)[0]
            finally:
                demo.kill()
    assert demo.returncode == 0, said
    assert "It stops after 2 min" in said
    assert "Traceback" not in said
    assert f"Report: {folder / 'report.html'}" in said
    assert "Methane reached its limit" in (folder / "report.html").read_text()
    assert not list(folder.glob("live-*"))
