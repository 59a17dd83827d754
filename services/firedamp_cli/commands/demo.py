import asyncio
import secrets
import signal
import socket
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from firedamp.access import ALL_SITES, Caller
from firedamp.errors import InputError
from firedamp.runtime.backend import Backend
from firedamp.runtime.service import Service
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import Alarm
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade
from firedamp_cli.analysis.run import analyze
from firedamp_cli.demo_mine import HISTORY_S, SEED, DemoMine
from firedamp_cli.deployment import port_option
from firedamp_cli.process.one_process import run_everything
from firedamp_cli.process.server import listen
from firedamp_cli.process.settings import ProcessSettings
from firedamp_lab.simulator import simulate
from firedamp_lab.simulator.export import write_readings
from firedamp_presentation.wording import clock, counted
from firedamp_reporting_api.store import people

FOLDER = Path("firedamp-demo")
USER = "demo"
REPORT_DAYS = 3
SCRIPT_MINUTES = 2


@click.command("demo")
@port_option
@click.option(
    "--minutes",
    type=click.FloatRange(0, 40_000),
    help=f"Stop the console after this long.  [default: at Ctrl-C; {SCRIPT_MINUTES} if the input is not a terminal]",
)
def command(port: int | None, minutes: float | None) -> None:
    """Analyse a simulated mine, then watch one live on the console. It writes under ./firedamp-demo."""
    if minutes is None and not (sys.stdin and sys.stdin.isatty()):
        minutes = SCRIPT_MINUTES
    _write_report()
    mine, settings = DemoMine(), _on_a_free_port(ProcessSettings.read(port=port, log_level="warning"))
    click.echo(f"\nStarting the console, with {HISTORY_S // 3600} hours of history...")
    with TemporaryDirectory(prefix="live-", dir=FOLDER) as folder:
        welcome = _welcome(settings.url, _add_user(Path(folder)), minutes)
        show = Service(name="demo", tasks=(partial(_run_live_mine, mine, welcome, minutes),))
        run_everything(Path(folder), [mine.site_text], [], settings, [show])
    click.echo(f"\nThe console has stopped. The report stays in {FOLDER}.")


def _write_report() -> None:
    click.echo(f"Analysing {REPORT_DAYS} days of a simulated longwall...")
    simulation, readings = simulate(REPORT_DAYS, SEED), FOLDER / "readings.csv"
    FOLDER.mkdir(exist_ok=True)
    write_readings(simulation.site, simulation.blocks(), readings)
    readings.with_suffix(".yaml").write_text(simulation.site_text, encoding="utf-8")
    findings = analyze(readings, Setup(simulation.site), FOLDER)
    click.echo(f"{counted(len(findings.events), 'event')}. Report: {(FOLDER / 'report.html').resolve()}")


def _on_a_free_port(settings: ProcessSettings) -> ProcessSettings:
    try:
        listen(settings).close()
    except InputError:
        click.echo(f"Port {settings.port} is taken, so the console gets another.")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return settings.model_copy(update={"port": probe.getsockname()[1]})
    return settings


def _add_user(folder: Path) -> str:
    """Gives the password, which is new each time."""
    password, engine = "-".join(secrets.token_hex(2) for _ in range(3)), connect(sqlite_url(folder))
    upgrade(engine)
    with engine.begin() as connection:
        by = Caller("firedamp", "command")
        people.add_user(connection, by, USER, people.hash_password(password), {ALL_SITES: "administrator"})
    engine.dispose()
    return password


def _welcome(url: str, password: str, minutes: float | None) -> str:
    ending = "Ctrl-C stops it." if minutes is None else f"It stops after {minutes:g} min (--minutes), or at Ctrl-C."
    return (
        f"\n  Console:  {url}\n  Name:     {USER}\n  Password: {password}\n\n"
        f"Gas is building up at the face, and reaches its limit in about a minute. {ending}\n"
    )


async def _run_live_mine(mine: DemoMine, welcome: str, minutes: float | None, backend: Backend) -> None:
    await mine.load_history(backend)
    click.echo(welcome)
    live = [asyncio.create_task(work) for work in (_print_alarms(mine, backend), mine.go_live(backend))]
    try:
        ended, _ = await asyncio.wait(live, timeout=minutes and minutes * 60, return_when=asyncio.FIRST_COMPLETED)
        for task in ended:
            task.result()
    finally:
        for task in live:
            task.cancel()
    signal.raise_signal(signal.SIGTERM)


async def _print_alarms(mine: DemoMine, backend: Backend) -> None:
    async for envelope in backend.watch(mine.site.site):
        if isinstance(alarm := envelope.body, Alarm) and alarm.change in ("raised", "worsened", "explained"):
            time = clock(alarm.changed_ms, mine.site.timezone)
            if alarm.change != "explained":
                click.echo(f"{time}  {alarm.severity.upper():8}  {alarm.what}.")
            if alarm.why and alarm.change != "worsened":
                why = " ".join(f"{reason.rstrip('.')}." for reason in alarm.why)
                click.echo(click.wrap_text(why, 100, f"{'':20}Why {alarm.sensor}: ", " " * 20))
