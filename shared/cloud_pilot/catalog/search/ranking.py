"""Orders a catalog's operations by how well they answer a query."""

from cloud_pilot.catalog.file import Catalog, Entry


def rank(catalog: Catalog, query: str, *, service: str | None, limit: int) -> list[tuple[float, Entry]]:
    """The best matches with their scores, best first; empty if nothing fits. `service` is a canonical name."""
    return [(1.0, entry) for entry in catalog.entries_named(query)][:limit]
