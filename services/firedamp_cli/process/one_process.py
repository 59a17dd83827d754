"""Everything in one process, on a data folder."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import structlog
import uvloop
from sqlalchemy import Connection

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.runtime.local import LocalBackend
from firedamp.runtime.service import Service
from firedamp.site import parse_site
from firedamp.store import setups
from firedamp_cli.deployment import command_caller
from firedamp_cli.process.runner import Runner
from firedamp_cli.process.server import configure_logs, listen, serve
from firedamp_cli.process.settings import ProcessSettings
from firedamp_cli.services import SERVICES, STAGE_SERVICES, load_service
from firedamp_reporting_api.actions.limit_changes import implausible_limits
from firedamp_reporting_api.store import setup_changes
from firedamp_reporting_api.store.credentials import encrypt_plain_credentials

GIVEN_AT_START = "Given to 'firedamp run'"

log = structlog.get_logger()


def run_everything(
    folder: Path,
    site_texts: Sequence[str],
    models: Sequence[Model],
    settings: ProcessSettings,
    extra: Sequence[Service] = (),
) -> None:
    """Until SIGTERM or Ctrl-C. `extra` services run beside the seven."""
    configure_logs(settings.log_level)
    with _lock_folder(folder), listen(settings) as listener:
        backend = LocalBackend(folder)
        encrypt_plain_credentials(backend.engine, backend.secret_key)
        with backend.engine.begin() as connection:
            names = [publish_at_start(connection, text) for text in site_texts]
            for model in models:
                _promote(connection, names[0] if len(names) == 1 else model.manifest.site, model)
        runner = Runner([*map(load_service, SERVICES), *extra], backend, STAGE_SERVICES)
        uvloop.run(serve(runner, settings, listener))


@contextmanager
def _lock_folder(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "run.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another 'firedamp run' is using {folder}.") from None
        yield


def publish_at_start(connection: Connection, text: str) -> str:
    """Starting again with the same file must not undo a change of limits that was made since."""
    site = parse_site(text)
    name, history = site.site, setups.setup_history(connection, site.site)
    given = max((record.site_version for record in history if record.reason == GIVEN_AT_START), default=1)
    since_given = {record.site_version for record in history if record.site_version >= given}
    same = [version for version in since_given if setups.site_text(connection, name, version) == text]
    if not same:
        if doubts := " ".join(implausible_limits(setups.current_site(connection, name), site)):
            raise InputError(f"{doubts} If that is right, first run 'firedamp sites publish' with --confirmed.")
        record = setup_changes.publish_site(connection, command_caller(), text, GIVEN_AT_START)
        log.info("site file in force", site=name, version=record.site_version, change=record.change)
    elif history[-1].site_version not in same:
        log.warning("a later version than the file given stays in force", site=name, version=history[-1].site_version)
    return name


def _promote(connection: Connection, site: str, model: Model) -> None:
    """Likewise, a model that was in force once and has been replaced or rolled back does not return."""
    if all(record.model_version != model.version for record in setups.setup_history(connection, site)):
        reason = f"{GIVEN_AT_START} with --model"
        setup_changes.add_model(connection, command_caller(), site, model, reason)
        setup_changes.change_model(connection, command_caller(), site, "promote", model.version, reason)
