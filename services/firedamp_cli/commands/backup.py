from pathlib import Path

import click

from firedamp.clock import now_ms
from firedamp.store.engine import connect
from firedamp.store.progress import all_cursors
from firedamp_cli.backup import back_up
from firedamp_cli.deployment import data_option, database_url, reporting_outages
from firedamp_presentation.sentences import sentence


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_option
def command(file: Path, data: Path | None) -> None:
    """Copy everything stored into one new FILE, while Firedamp runs.

    It holds password hashes, so keep it as safe as the database. It does not hold the key to destinations' secrets.
    """
    engine = connect(database_url(data))
    with reporting_outages():
        back_up(engine, file)
        with engine.connect() as connection:
            troubles = {cursor.trouble(now_ms()) for cursor in all_cursors(connection)}
    engine.dispose()
    click.echo(f"Wrote {file}, {file.stat().st_size / 1e6:,.1f} MB.")
    if data is None:
        for trouble in sorted(map(sentence, filter(None, troubles))):
            click.echo(f"{trouble}: what waits for it in Kafka is not in the backup.", err=True)
