"""Python loads this into the drill's processes, and into no others.

SIGUSR1 and SIGUSR2 aim a SIGKILL or a SIGSTOP at the worst moment: a batch has been sent, and is not yet committed.
"""

import os
import signal
import threading

from firedamp.runtime import follower, partition
from firedamp.store.tables import cursors

AIM_S = 2  # a process that has nothing to send for this long is struck anyway
aimed = []


def aim(blow):
    aimed.append(blow)
    threading.Timer(AIM_S, strike).start()


def strike():
    if aimed:
        os.kill(os.getpid(), aimed.pop())


def watch_sends(self, *arguments):
    build(self, *arguments)
    send = self._feed.send

    def send_and_be_struck(connection, records):
        send(connection, records)
        if records:
            strike()

    self._feed.send = send_and_be_struck


def move_cursor_unguarded(connection, old, new):
    connection.execute(cursors.update().filter_by(service=old.service, partition=old.partition), vars(new))


build, follower.StageConsumer.__init__ = follower.StageConsumer.__init__, watch_sends
signal.signal(signal.SIGUSR1, lambda *_: aim(signal.SIGKILL))
signal.signal(signal.SIGUSR2, lambda *_: aim(signal.SIGSTOP))
if os.environ.get("DRILL_WITHOUT_GUARD"):
    partition.move_cursor = move_cursor_unguarded
