"""`make drill` with a few faults. Its seed gives eight different kinds, and a full disk for `firedamp run`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.drill.plan import ORDER, draw_rounds
from tests.support.requirements import unavailable
from tests.support.servers import SCRIPT


def test_the_full_drill_has_every_kind_of_fault():
    rounds = draw_rounds(200, 1, one_process=False) + draw_rounds(40, 1, one_process=True)
    assert {fault.kind for faults in rounds for fault in faults} == set(ORDER)


@pytest.mark.servers
@pytest.mark.timeout(600)
def test_nothing_is_lost_or_stored_twice(tmp_path):
    if os.geteuid() or subprocess.run([SCRIPT, "installed"]).returncode:
        unavailable("the drill needs root, and servers of its own. Run: sudo infra/servers.sh install")
    options = ["--faults", "8", "--run-faults", "4", "--seed", "6075", "--untimed", "--logs", tmp_path]
    command = ["unshare", "--mount", sys.executable, "-m", "tests.drill", *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "8 faults: lost 0, stored twice 0" in done.stdout.splitlines()[-1]
