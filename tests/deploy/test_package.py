import shutil
from zipfile import ZipFile

import pytest

from tests.deploy.tools import ROOT, UV, run

UNIT = ROOT / "infra" / "bundle" / "firedamp.service"


def test_the_wheel_has_every_template_script_style_and_migration(tmp_path):
    run(UV, "build", "--wheel", "--python", ROOT / ".venv", "--out-dir", tmp_path)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
    tracked = [path for path in run("git", "ls-files", "shared", "services").splitlines() if (ROOT / path).exists()]
    assert {path.partition("/")[2] for path in tracked} - packed == set()
    assert {name.rpartition(".")[2] for name in packed} >= {"html", "css", "js"}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_understands_the_unit_and_finds_it_confined(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/firedamp/current", str(ROOT / ".venv")))
    run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)  # an exposure of 2.0 out of 10
