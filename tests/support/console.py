"""A real console for browser tests: `firedamp run`, or with FIREDAMP_TEST_CONSOLE=services the seven services."""

import os
from contextlib import contextmanager

from tests.support.live import firedamp_run
from tests.support.servers import new_deployment, shared_env
from tests.support.stack import stack


@contextmanager
def console_server(folder, sites):
    """The process that serves the console. Its `ingest` is a client of the one that takes readings."""
    if os.environ.get("FIREDAMP_TEST_CONSOLE") == "services":
        with new_deployment(shared_env()) as env, stack(folder, env, sites=sites) as services:
            services["reporting-api"].ingest = services["ingest"].client
            yield services["reporting-api"]
    else:
        with firedamp_run(folder, sites=sites) as server:
            server.ingest = server.client
            yield server
