"""Running services on a backend: their stages, their tasks and their HTTP routes."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version

import structlog
from fastapi import FastAPI

from firedamp.outages import OUTAGES, describe_outage
from firedamp.runtime import metrics
from firedamp.runtime.backend import Backend
from firedamp.runtime.duties import Announcer, send_ticks, watch_stages
from firedamp.runtime.follower import Follower
from firedamp.runtime.probes import add_probes
from firedamp.runtime.service import Service
from firedamp.schemas.control import Tick
from firedamp.schemas.topics import RECEIVED, SIGNALS
from firedamp.web.app import install

RETRY_S = 1
MAX_RETRY_S = 30

Work = Callable[[], Awaitable[None]]
log = structlog.get_logger()


class Runner:
    def __init__(self, services: Sequence[Service], backend: Backend, watched: Sequence[str] = ()) -> None:
        """`watched` names the services whose stages must be running, in this process or another."""
        self._services, self._backend, self._watched = services, backend, watched
        self.followers = [Follower(service, backend) for service in services if service.stage]
        # The usual pages of API documentation load scripts from the internet.
        self.app = FastAPI(title="Firedamp", version=version("firedamp"), docs_url=None, redoc_url=None)
        install(self.app, backend)
        add_probes(self.app, backend.engine, self.followers)
        for service in services:
            if service.mount:
                service.mount(self.app, backend)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """An error that is not to be survived cancels the block and is raised from it."""
        backend, announcer = self._backend, Announcer(self._backend)
        duties: dict[str, Work] = backend.background_tasks()
        for service in self._services:
            duties |= {f"{service.name} task {n}": partial(task, backend) for n, task in enumerate(service.tasks, 1)}
        for follower in self.followers:
            if Tick in follower.topic.types:
                duties[f"{follower.service.name} ticks"] = partial(send_ticks, backend, follower)
            if follower.topic is SIGNALS:
                duties["watchdog"] = partial(watch_stages, backend, follower, self._watched)
            if follower.topic is RECEIVED:
                duties["announcer"] = partial(announcer.keep_announcing, follower)
                with suppress(*OUTAGES):
                    await announcer.announce()  # before the first reading is let in

        survived = OUTAGES if backend.ends_on_error else (Exception,)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(keep_trying(name, work)) for name, work in duties.items()]
                tasks += [group.create_task(keep_trying(f.service.name, f.follow, survived)) for f in self.followers]
                try:
                    yield
                finally:
                    for task in tasks:
                        task.cancel()
        finally:
            await asyncio.gather(*(follower.stop() for follower in self.followers))
            await backend.close()


async def keep_trying(name: str, work: Work, survived: tuple[type[Exception], ...] = OUTAGES) -> None:
    """Until the work returns. A server is asked again every second; a fault of our own, less and less often."""
    pause_s = RETRY_S
    while True:
        started_s = time.monotonic()
        try:
            return await work()
        except survived as error:
            metrics.retries.labels(name).inc()
            if isinstance(error, OUTAGES):
                pause_s = RETRY_S
                log.warning("waiting for a server", work=name, error=describe_outage(error))
            else:
                pause_s = RETRY_S if time.monotonic() - started_s > MAX_RETRY_S else min(2 * pause_s, MAX_RETRY_S)
                log.exception("failed, and will start again from its checkpoint", work=name, pause_s=pause_s)
        await asyncio.sleep(pause_s)
