from pathlib import Path

import click

from firedamp.encryption import KEY_FILE
from firedamp.store.engine import SQLITE_FILE, connect
from firedamp_cli.backup import restore_database, restore_file
from firedamp_cli.deployment import database_url, reporting_outages


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new data folder for 'firedamp run'. Without it, FIREDAMP_DATABASE_URL names an empty database.",
)
def command(file: Path, data: Path | None) -> None:
    """Fill an empty system from a FILE that 'firedamp backup' wrote. Nothing is ever overwritten."""
    if data is not None:
        restore_file(file, data / SQLITE_FILE)
    else:
        engine = connect(database_url(None))
        with reporting_outages():
            restore_database(file, engine)
        engine.dispose()
    click.echo("Restored. Start Firedamp, then send any readings since the backup again as a backfill.")
    click.echo("Limits, meters and users are as they were at the backup. Repeat any later change.")
    key = f"copy {KEY_FILE} from the old data folder" if data else "keep FIREDAMP_SECRET_KEY as it was"
    click.echo(f"No backup holds the key to destinations' secrets: {key}, or enter the destinations again.")
