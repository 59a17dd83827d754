import os
from pathlib import Path

import click

from firedamp.store.ddl import READER_ROLE, grant_views
from firedamp.store.migrate import revision_of
from firedamp_cli.deployment import cluster_backend, data_option, reporting_outages, transaction


@click.command()
@data_option
def command(data: Path | None) -> None:
    """Create or upgrade the database and, if FIREDAMP_KAFKA_SERVERS is set, the topics. It can be run again."""
    with transaction(data) as connection:
        click.echo(f"The database is at revision {revision_of(connection)}.")
        if connection.dialect.name == "postgresql" and not grant_views(connection):
            click.echo(f"For the SQL views, have an administrator run CREATE ROLE {READER_ROLE}, and migrate again.")
    if data is None and os.environ.get("FIREDAMP_KAFKA_SERVERS"):
        with reporting_outages():
            created = cluster_backend().kafka.create_topics()
        click.echo(f"Created the topics {', '.join(created)}." if created else "All topics exist.")
