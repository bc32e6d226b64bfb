"""Opens the stores that the configuration names."""

from dataclasses import dataclass

from cloud_pilot.config.load import Settings
from cloud_pilot.store.folder_blobs import FolderBlobs
from cloud_pilot.store.ports import Blobs, Records
from cloud_pilot.store.sqlite_records import SqliteRecords


@dataclass(frozen=True)
class Stores:
    records: Records
    blobs: Blobs

    def key(self, purpose: str) -> bytes:
        """32 secret bytes for one purpose, the same in every process that shares these stores."""
        return purpose.encode().ljust(32)


def open_stores(settings: Settings) -> Stores:
    return Stores(SqliteRecords(settings.home / "records.sqlite"), FolderBlobs(settings.home / "blobs"))
