"""Reading a mine's exports as ordered frames."""

from firedamp_ingest.files.export import Export, open_export

__all__ = ["Export", "open_export"]
