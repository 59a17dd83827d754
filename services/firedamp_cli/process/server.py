"""A runner as a process: logs, the HTTP server, and a clean stop on SIGTERM."""

import asyncio
import gc
import logging
import resource
import signal
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
import uvicorn

from firedamp.errors import InputError
from firedamp_cli.memory import share_one_heap
from firedamp_cli.process.runner import Runner
from firedamp_cli.process.settings import ProcessSettings

DRAIN_S = 3  # for requests under way; a live stream never ends by itself

log = structlog.get_logger()


def configure_logs(level: str) -> None:
    """A line of JSON for each entry, or plain words on a terminal. Libraries are heard from warnings up."""
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    rendering: list[structlog.typing.Processor] = (
        [plain] if sys.stderr.isatty() else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    stamps: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper("iso", key="time"),
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(processors=[formatter.remove_processors_meta, *rendering], foreign_pre_chain=stamps))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # These log each attempt to reconnect. The runner says so once a second.
    for name in ("kafka", "aiokafka", "pymodbus"):
        logging.getLogger(name).setLevel(logging.WARNING if level == "debug" else logging.CRITICAL)

    def own_logger() -> logging.Logger:
        return logging.getLogger("firedamp")

    own_logger().setLevel(level.upper())
    structlog.configure(
        [structlog.stdlib.filter_by_level, *stamps, formatter.wrap_for_formatter],
        logger_factory=lambda *_: own_logger(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


def listen(settings: ProcessSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {settings.url}: {error.strerror}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # each connection inherits it
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own would raise the signal again, and end the process before the stages have stopped."""
        for stop in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop, setattr, self, "should_exit", True)
        yield


def _tune_garbage_collector() -> None:
    gc.freeze()  # or each full collection would hold up readings while it goes through every module
    gc.set_threshold(50_000)  # a batch makes thousands of lists, none of them in a cycle


def _allow_many_connections() -> None:
    """Each gateway keeps one open, and a process usually starts with a limit of 1,024 files."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS states no limit, and refuses that
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


async def serve(runner: Runner, settings: ProcessSettings, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl-C. Requests are finished first, then each stage's batch, and then all is checkpointed."""
    config = uvicorn.Config(
        runner.app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        forwarded_allow_ips=settings.trusted_proxies,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
        timeout_graceful_shutdown=DRAIN_S,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise InputError(
            "FIREDAMP_TLS_CERTIFICATE and FIREDAMP_TLS_KEY must be a PEM certificate and its key."
        ) from error
    _tune_garbage_collector()
    share_one_heap()
    _allow_many_connections()
    try:
        async with runner.running():
            log.info("started", url=settings.url, stages=[consumer.service.name for consumer in runner.consumers])
            await _Server(config).serve([listener])
    except* InputError as errors:
        raise errors.exceptions[0] from None
    log.info("stopped")
