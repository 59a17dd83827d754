"""Exports that a mine drops in a folder, or that grow there. They are never changed or deleted."""

import os
from pathlib import Path

from firedamp.site import Site
from firedamp_ingest.intake.devices import Device, Link
from firedamp_ingest.intake.threads import DeviceThreads


def devices(site: Site) -> list[Device]:
    is_only_source = site.source.connections.keys() == {"inbox"}
    return [Device("inbox", _watch, site.names if is_only_source else ())] if site.source.inbox else []


async def _watch(link: Link) -> None:
    # The file reader takes long to import, which a site without an inbox need not wait for.
    from firedamp_ingest.sources.inbox.watcher import Watcher

    folder = Path(os.environ.get("FIREDAMP_INBOX_DIR") or link.data_folder / "inbox") / link.site.site
    with DeviceThreads() as threads:
        await Watcher(folder, link, threads).run()
