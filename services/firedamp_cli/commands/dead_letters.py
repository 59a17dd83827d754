import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

import click

from firedamp.errors import InputError, NotFound
from firedamp.runtime.backend import Backend
from firedamp.runtime.local import LocalBackend
from firedamp.runtime.records import Outgoing
from firedamp.schemas.codec import decode
from firedamp.schemas.control import DeadLetter
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.topics import DEAD_LETTERS, INPUT
from firedamp_cli.deployment import cluster_backend, data_option, database_url, reporting_outages
from firedamp_cli.listing import print_table
from firedamp_reporting_api.times import format_time

T = TypeVar("T")


@click.group()
def command() -> None:
    """List malformed messages, and send them again."""


@command.command("list")
@data_option
def list_letters(data: Path | None) -> None:
    """List them with their reasons, oldest first.

    An id is the topic, partition and offset that the message came from, and who refused it.
    """

    async def rows(backend: Backend) -> list[tuple[str, ...]]:
        by_id = {}  # a letter may have been written twice
        async for letter in _letters(backend):
            by_id[letter.id] = letter.id, format_time(letter.body.wall_ms), letter.site, letter.body.reason
        return list(by_id.values())

    print_table(("id", "time", "site", "reason"), _with_backend(data, rows))


@command.command()
@click.argument("letter_id", metavar="ID")
@data_option
def show(letter_id: str, data: Path | None) -> None:
    """Write the message as it was to standard output."""
    (letter,) = _with_backend(data, lambda backend: _find(backend, [letter_id]))
    click.echo(letter.body.value, nl=False)


@command.command()
@click.argument("letter_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--mended", type=click.File("rb"), help="A file to send in place of the message.")
@data_option
def resend(letter_ids: tuple[str, ...], mended: BinaryIO | None, data: Path | None) -> None:
    """Put messages back on their topics. Mend the cause first. They stay in the list."""
    value = mended.read(INPUT.max_record_bytes) if mended else None
    if value is not None and (len(letter_ids) > 1 or len(value) == INPUT.max_record_bytes):
        raise InputError(f"--mended replaces one message, with less than {INPUT.max_record_bytes:,} bytes.")

    async def send(backend: Backend) -> None:
        letters = await _find(backend, list(letter_ids))
        await backend.post([Outgoing(e.body.topic, e.site, e.body.value if value is None else value) for e in letters])

    _with_backend(data, send)
    click.echo(f"Sent {len(letter_ids)} again.")


def _letters(backend: Backend) -> AsyncIterator[Envelope[DeadLetter]]:
    return (decode(record.value, Envelope[DeadLetter]) async for record in backend.read(DEAD_LETTERS.name))


async def _find(backend: Backend, letter_ids: list[str]) -> list[Envelope[DeadLetter]]:
    found = {letter.id: letter async for letter in _letters(backend) if letter.id in letter_ids}
    if missing := [letter_id for letter_id in letter_ids if letter_id not in found]:
        raise NotFound(f"There is no dead letter {missing[0]}. 'firedamp dead-letters list' shows them.")
    return [found[letter_id] for letter_id in letter_ids]


def _with_backend(data: Path | None, use: Callable[[Backend], Awaitable[T]]) -> T:
    async def and_close(backend: Backend) -> T:
        try:
            return await use(backend)
        finally:
            await backend.close()

    database_url(data)  # refuses a folder without a database, rather than make one there
    with reporting_outages():
        return asyncio.run(and_close(LocalBackend(data) if data else cluster_backend()))
