"""The `firedamp` command. Each subcommand is a module of `commands`, imported only when it runs."""

import gc
import os
from functools import cache
from importlib import import_module
from typing import Any

import click

from firedamp.errors import InputError

COMMANDS = {
    "demo": "Show Firedamp at work on a simulated mine.",
    "init": "Draft a site file from an export or a source.",
    "check": "Connect to a site's sources, and show what they give.",
    "analyze": "Turn an export into an explained report.",
    "train": "Fit a site's forecaster and early warning.",
    "evaluate": "Score warnings and forecasts beside their baselines.",
    "simulate": "Write readings of a simulated longwall.",
    "run": "Run everything in one process, on SQLite.",
    "serve": "Run one service on Kafka, TimescaleDB and Redis.",
    "replay": "Send an export to a running Firedamp.",
    "migrate": "Create or upgrade the database and the topics.",
    "backup": "Copy all that is stored into one file, while running.",
    "restore": "Fill an empty system from a backup.",
    "sites": "List sites, and publish site files.",
    "models": "Publish, shadow, promote and roll back models.",
    "users": "Add users and set their roles.",
    "tokens": "Issue and revoke API tokens.",
    "dead-letters": "List malformed messages, and send them again.",
}
CLUSTER_MODULES = {"aiokafka", "faust", "kafka", "psycopg2", "redis"}


@cache
def _load(name: str) -> click.Command:
    # Our matrices are small. Further BLAS threads only spin, on the cores that reading and writing need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What imports make lives until the end. Searching it for garbage, then and later, is a fifth of the start-up.
    gc.disable()
    try:
        import_module("firedamp_cli.services")  # tells the check of site files which sources exist
        command: click.Command = import_module(f"firedamp_cli.commands.{name.replace('-', '_')}").command
    finally:
        gc.freeze()
        gc.enable()
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name not in CLUSTER_MODULES:
                raise
            advice = "In Firedamp's folder, run: pip install '.[cluster]'"
            raise click.ClickException(f"This needs {error.name}. {advice}") from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="firedamp")
def main() -> None:
    """Methane early warning for underground coal mines."""
