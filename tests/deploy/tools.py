"""The programs that the checks run, and the commands that the manual gives."""

import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from tests.support.requirements import unavailable

ROOT = Path(__file__).parents[2]
UV = ROOT / ".venv" / "bin" / "uv"


class Refused(Exception):
    """A command failed. The message is all that it said."""


def run(*command, cwd=ROOT, **options):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True, **options)
    if done.returncode:
        raise Refused(f"{Path(command[0]).name} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


@contextmanager
def running(log_path, *command, **options):
    with log_path.open("ab") as log:
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)  # on which PostgreSQL, too, ends its children
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()


@cache
def tools():
    """The folder with kubectl, kube-apiserver, etcd, docker-compose, prometheus and promtool."""
    try:
        return Path(run(ROOT / "infra" / "tools.sh").strip())
    except Refused as error:
        unavailable(str(error))


def documented(words):
    """The one block of commands in docs/deploy.md that has these words."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "deploy.md").read_text(), re.DOTALL)
    (block,) = (block for block in blocks if words in block)
    return block
