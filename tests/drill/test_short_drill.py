"""`make drill` with a few faults and one judged scene."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.drill.plan import ORDER, draw_rounds
from tests.support.requirements import unavailable
from tests.support.servers import SCRIPT


def test_the_full_drill_has_every_kind_of_fault():
    rounds = draw_rounds(120, 1, one_process=False) + draw_rounds(24, 1, one_process=True)
    assert {fault.kind for faults in rounds for fault in faults} == set(ORDER)


def drill(folder, *options):
    """Its last line."""
    if os.geteuid() or subprocess.run([SCRIPT, "installed"]).returncode:
        unavailable("the drill needs root, and servers of its own. Run: sudo infra/servers.sh install")
    command = ["unshare", "--mount", sys.executable, "-m", "tests.drill", *options, "--untimed", "--logs", folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.servers
@pytest.mark.timeout(600)
def test_nothing_is_lost_or_stored_twice(tmp_path):
    """The seed gives eight different kinds, and a full disk for `firedamp run`."""
    verdict = drill(tmp_path, "--only", "compared", "--faults", "8", "--run-faults", "4", "--seed", "6075")
    assert "8 faults: lost 0, stored twice 0" in verdict


@pytest.mark.servers
def test_gas_sounds_after_its_messages_have_expired(tmp_path):
    if not shutil.which("npm"):
        unavailable("the drill's OPC UA server needs npm")
    assert "PASSED: expired topics, findings 0" in drill(tmp_path, "--only", "judged", "--scene", "expired topics")
