"""Writes the search index into a catalog file as it is compiled."""

import sqlite3

from cloud_pilot.catalog.model import ServiceSpec


class IndexWriter:
    def __init__(self, db: sqlite3.Connection, provider: str) -> None:
        self._db = db

    def add(self, spec: ServiceSpec, first_id: int) -> None:
        """Indexes one service, whose operations have the ids from `first_id` on, in order."""

    def finish(self) -> None:
        """Writes whatever needs the whole catalog."""
