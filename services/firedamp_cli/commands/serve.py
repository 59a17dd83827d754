import asyncio
import os

import click
import uvloop

from firedamp.store.migrate import upgrade
from firedamp_cli.deployment import cluster_backend, port_option
from firedamp_cli.process.runner import Runner, keep_trying
from firedamp_cli.process.server import configure_logs, listen, serve
from firedamp_cli.process.settings import ProcessSettings
from firedamp_cli.services import SERVICES, STAGE_SERVICES, load_service
from firedamp_reporting_api.store.credentials import encrypt_plain_credentials

LOWER_PRIORITY = 10


@click.command()
@click.argument("service", type=click.Choice(list(SERVICES)))
@port_option
def command(service: str, port: int | None) -> None:
    """Run one service on Kafka, TimescaleDB and Redis.

    FIREDAMP_KAFKA_SERVERS, FIREDAMP_DATABASE_URL and FIREDAMP_REDIS_URL say where they are. The service waits for
    any that is down.
    """
    settings = ProcessSettings.read(port=port)
    configure_logs(settings.log_level)
    backend = cluster_backend()

    def prepare_store() -> None:
        upgrade(backend.engine)
        if service == "alert-grader":  # it sends the notifications, so its key is the one that must fit
            encrypt_plain_credentials(backend.engine, backend.secret_key)

    with listen(settings) as listener:
        asyncio.run(keep_trying("start", lambda: asyncio.to_thread(prepare_store)))
        loaded = load_service(service)
        if loaded.can_wait:
            os.nice(LOWER_PRIORITY)
        uvloop.run(serve(Runner([loaded], backend, STAGE_SERVICES), settings, listener))
