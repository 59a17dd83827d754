"""Running services on a backend: their stages, their tasks and their HTTP routes."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version

import structlog
from fastapi import FastAPI

from firedamp.clock import now_ms
from firedamp.outages import OUTAGES, describe_outage
from firedamp.runtime import metrics
from firedamp.runtime.backend import Backend
from firedamp.runtime.follower import StageConsumer
from firedamp.runtime.records import broadcast
from firedamp.runtime.service import Service
from firedamp.schemas.control import Tick
from firedamp.web.app import configure_app
from firedamp_cli.process.probes import add_probes

TICK_S = 1
RETRY_S = 1
MAX_RETRY_S = 30
CANCEL_AGAIN_S = 5

Work = Callable[[], Awaitable[None]]
log = structlog.get_logger()


class Runner:
    def __init__(self, services: Sequence[Service], backend: Backend, watched: Sequence[str] = ()) -> None:
        """`watched` names the services whose stages must be running, in this process or another."""
        self._services, self._backend, self._watched = services, backend, watched
        self.consumers = [StageConsumer(service, backend) for service in services if service.stage]
        self.app = FastAPI(
            title="Firedamp",
            version=version("firedamp"),
            docs_url=None,  # the usual pages of API documentation load scripts from the internet
            redoc_url=None,
            telemetry={"tracing": False, "metrics": False, "logs": False},  # or each request looks for an exporter
        )
        configure_app(self.app, backend)
        add_probes(self.app, backend.engine, self.consumers)
        for service in services:
            if service.mount:
                service.mount(self.app, backend)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """An error that is not to be survived cancels the block and is raised from it."""
        backend = self._backend
        named_tasks: dict[str, Work] = backend.background_tasks()
        for service in self._services:
            for number, work in enumerate(service.tasks, 1):
                named_tasks[f"{service.name} task {number}"] = partial(work, backend)
        for consumer in self.consumers:
            if Tick in consumer.topic.types:
                named_tasks[f"{consumer.service.name} ticks"] = partial(_send_ticks, backend, consumer)
            for task_type in consumer.service.stage_tasks:
                stage_task = task_type(backend, consumer, self._watched)
                named_tasks[f"{consumer.service.name} {task_type.__name__}"] = stage_task.run
                with suppress(*OUTAGES):
                    await stage_task.prepare()

        survived = OUTAGES if backend.ends_on_error else (Exception,)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(keep_trying(name, work)) for name, work in named_tasks.items()]
                tasks += [group.create_task(keep_trying(it.service.name, it.follow, survived)) for it in self.consumers]
                try:
                    yield
                finally:
                    await _cancel_all(tasks)
        finally:
            await asyncio.gather(*(consumer.stop() for consumer in self.consumers))
            await backend.close()


async def _cancel_all(tasks: Sequence[asyncio.Task[None]]) -> None:
    """A library can swallow a cancellation that comes just as its call completes. The process would then never end."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=CANCEL_AGAIN_S)


async def _send_ticks(backend: Backend, consumer: StageConsumer) -> None:
    """Each process ticks for the partitions that it holds, so a stage notices silence with all others down."""
    while True:
        await asyncio.sleep(TICK_S)
        tick = Tick(wall_ms=now_ms())
        if held := [number for number, partition in consumer.partitions.items() if partition.processors]:
            await backend.post([broadcast(consumer.topic.name, n, f"tick/{n}/{tick.wall_ms}", tick) for n in held])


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
