"""`firedamp run` as a process that can write no file for a while."""

import resource
import time

from tests.support.live import eventually, firedamp_run, standing_alarms
from tests.support.opcua import MineServer, site_file


def test_a_change_during_a_full_disk_alarms_afterwards_and_nothing_is_lost(tmp_path):
    server = MineServer()
    server.write("FACE", 0.3)
    server.start()
    try:
        with firedamp_run(tmp_path, sites=[site_file(server.url)]) as run:
            eventually(lambda: "0.3" in run.client.get("/v1/sites/pit/status").text)
            usual = resource.prlimit(run.popen.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(run.popen.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
            server.write("FACE", 3.0)
            time.sleep(4)  # several tries of both the database and the queue on disk
            assert ("limit", "FACE") not in standing_alarms(run.client, "pit")
            resource.prlimit(run.popen.pid, resource.RLIMIT_FSIZE, usual)
            eventually(lambda: ("limit", "FACE") in standing_alarms(run.client, "pit"), 30)
    finally:
        server.close()
