"""Each way of installing without containers, used from outside the checkout and with no extras."""

import json
import os
import re
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.deploy.gas import SITE, SITE_TEXT, has_gas_alarm
from tests.deploy.images import SYSTEM_PATH
from tests.deploy.tools import ROOT, UV, Refused, run, running
from tests.support.live import eventually, free_port
from tests.support.requirements import unavailable

pytestmark = pytest.mark.timeout(1800)


class Computer:
    """A folder to work in, with nothing of the developer's environment."""

    def __init__(self, folder, firedamp, within=()):
        self.folder, self.firedamp, self._within = folder, firedamp, within
        self.env = {"PATH": SYSTEM_PATH, "HOME": str(folder), "OMP_NUM_THREADS": "1"}

    def run(self, *command, **env):
        return run(*self._within, *command, cwd=self.folder, env=self.env | env)

    @contextmanager
    def running(self, *command, **env):
        with running(self.folder / "run.log", *self._within, *command, cwd=self.folder, env=self.env | env) as process:
            self._process = process
            yield

    def analyze_an_export(self):
        self.run(self.firedamp, "simulate", "--days", "0.5", "--seed", "1", "--out", "mine.csv")
        self.run(self.firedamp, "analyze", "mine.csv", "--site", "mine.yaml", "--out", "found")
        assert json.loads((self.folder / "found" / "summary.json").read_text())["rows_read"] == 43_200
        assert "<svg" in (self.folder / "found" / "report.html").read_text()

    def get(self, url, *options):
        if self._process.poll() is not None:
            raise Refused(f"Firedamp has ended:\n{(self.folder / 'run.log').read_text()[-3000:]}")
        try:
            return self.run("curl", "--silent", "--show-error", "--fail", *options, url)
        except Refused as error:
            raise AssertionError(error) from None

    def see_gas_raise_an_alarm(self, url, data, **env):
        eventually(lambda: self.get(f"{url}/readyz"), 180)
        token = re.search("token: (.+)", (data / "first-sign-in.txt").read_text())[1]
        (self.folder / "face.yaml").write_text(SITE_TEXT)
        (self.folder / "gas.csv").write_text("time,RETURN\n2026-01-01T00:00:00Z,2.0\n2026-01-01T00:00:01Z,2.1\n")
        self.run(
            self.firedamp,
            "replay",
            "gas.csv",
            "--site",
            "face.yaml",
            "--to-now",
            "--url",
            url,
            FIREDAMP_TOKEN=token,
            **env,
        )
        signed = ["--header", f"Authorization: Bearer {token}"]

        def sounds():
            return has_gas_alarm(json.loads(self.get(f"{url}/v1/sites/{SITE}/alarms", *signed)))

        eventually(sounds)
        files = re.findall(r'(?:src|href)="(/[^"]+\.(?:js|css))', self.get(f"{url}/sites/{SITE}", *signed))
        assert {name.rpartition(".")[2] for name in files} == {"js", "css"}
        assert all(self.get(url + name) for name in files)
        return sounds


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_analyzes_and_runs(tmp_path, source):
    python = tmp_path / "venv" / "bin" / "python"
    run(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    if source == "wheel":  # through the source distribution, and with the tested versions
        run(UV, "build", "--python", python, "--out-dir", tmp_path)
        run(UV, "pip", "install", "--python", python, "--constraint", "constraints.txt", *tmp_path.glob("*.whl"))
    else:  # the last commit, with whatever versions pip finds today
        run(ROOT / ".venv" / "bin" / "pip", "--python", python, "install", "--no-compile", f"git+{ROOT.as_uri()}")
    computer, port = Computer(tmp_path, python.with_name("firedamp")), free_port()
    computer.analyze_an_export()
    (tmp_path / "site.yaml").write_text(SITE_TEXT)
    with computer.running(computer.firedamp, "run", "--site", "site.yaml", "--data", "data", "--port", port):
        computer.see_gas_raise_an_alarm(f"http://127.0.0.1:{port}", tmp_path / "data")


@contextmanager
def no_network(folder):
    """Gives the words that put a command where there is only a loopback."""
    if os.geteuid():
        unavailable("A network namespace, and the bundle's installer, need root.")
    with running(
        folder / "namespace.log", "unshare", "--net", "sh", "-c", "ip link set lo up; echo up; exec sleep 3600"
    ) as holder:
        eventually(lambda: (folder / "namespace.log").read_text() == "up\n")
        within = ["nsenter", f"--target={holder.pid}", "--net"]
        assert run(*within, "ip", "route") == ""
        yield within


def as_systemd_would(root):
    """The installed unit's command and environment."""
    text = re.sub(
        r"(?<=[-=: ])/(?=opt|etc|var)", f"{root}/", (root / "etc/systemd/system/firedamp.service").read_text()
    )
    credentials = dict(re.findall(r"^LoadCredential=(.+):(.+)$", text, re.MULTILINE))
    text = re.sub(r"%d/(\S+)", lambda name: credentials[name[1]], text)
    env = dict(
        pair.split("=") for line in re.findall(r"^Environment=(.+)$", text, re.MULTILINE) for pair in line.split()
    )
    settings = Path(re.search(r"^EnvironmentFile=-(.+)$", text, re.MULTILINE)[1])
    env |= dict(line.split("=") for line in settings.read_text().split())
    return shlex.split(re.search(r"^ExecStart=(.+)$", text, re.MULTILINE)[1]), env


def test_the_bundle_installs_with_no_network_and_serves_over_tls(tmp_path):
    root = tmp_path / "root"
    settings, data = root / "etc" / "firedamp", root / "var" / "lib" / "firedamp"
    run("tar", "--extract", "--file", run(ROOT / "infra" / "bundle" / "build.sh", tmp_path).strip(), cwd=tmp_path)
    (installer,) = tmp_path.glob("firedamp-*/install.sh")
    with no_network(tmp_path) as within:
        computer = Computer(tmp_path, root / "usr" / "local" / "bin" / "firedamp", within)
        computer.run(installer, root)
        computer.analyze_an_export()
        assert "firedamp:" in (root / "etc" / "passwd").read_text()
        assert all((settings / name).stat().st_mode & 0o077 == 0 for name in ("key.pem", "environment"))

        (settings / "site.yaml").write_text(SITE_TEXT)
        (command, env), url = as_systemd_would(root), "https://localhost:8443"
        certificate = tmp_path / "trusted.pem"
        certificate.write_bytes((settings / "certificate.pem").read_bytes())
        computer.env["CURL_CA_BUNDLE"] = str(certificate)
        with computer.running(*command, **env):
            sounds = computer.see_gas_raise_an_alarm(url, data, SSL_CERT_FILE=str(certificate))
            with pytest.raises(AssertionError, match="curl"):
                computer.get("http://localhost:8443/healthz")

        computer.run(installer, root)  # again: the certificate, the key, the token and the alarm stay
        assert as_systemd_would(root)[1]["FIREDAMP_SECRET_KEY"] == env["FIREDAMP_SECRET_KEY"]
        assert not (data / "secret.key").exists()
        with computer.running(*command, **env):
            eventually(sounds)

        (wheel,) = installer.parent.glob("wheels/firedamp-*.whl")
        wheel.write_bytes(wheel.read_bytes()[:-1])
        with pytest.raises(Refused, match="damaged"):
            computer.run(installer, root)
