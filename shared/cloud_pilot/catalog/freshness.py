"""Tells whether a catalog file was built from the specs and the rules that are installed now."""

import os
import sqlite3
import time
import zlib
from functools import cache
from pathlib import Path

from cloud_pilot.catalog.file import Catalog, DamagedCatalogError
from cloud_pilot.catalog.readers import reader_for
from cloud_pilot.catalog.supply.sourcing import Sourcing
from cloud_pilot.clouds import CLOUDS

# These fetch specs and hand out catalogs, and have no say in what one holds.
_CARRIERS = {"__pycache__", "supply", "library.py", "upstream.py", "wheels.py"}
_VOCABULARIES = Path(__file__).parent / "search" / "data"


def catalog_path(folder: Path, provider: str) -> Path:
    return folder / f"{provider}.catalog"


def kept_path(folder: Path, provider: str) -> Path:
    """The specs that the catalog was built from, unless they are installed."""
    return folder / f"{provider}.specs.zip"


@cache
def fingerprint(provider: str) -> str:
    """Covers this package's code and data too: a catalog holds access classes, which must not outlive a fix."""
    files = list(reader_for(provider).stamps())
    other_clouds = {*CLOUDS} - {provider}
    for folder, subfolders, names in os.walk(Path(__file__).parent):
        # A catalog borrows task phrases from the other clouds' vocabularies.
        others = _CARRIERS if Path(folder) == _VOCABULARIES else _CARRIERS | other_clouds
        subfolders[:] = sorted(name for name in subfolders if name not in others)
        files += (Path(folder, name) for name in sorted(set(names) - others) if not name.startswith("."))
    checksum = 0
    for file in files:
        checksum = zlib.crc32(file.read_bytes(), checksum)
    return f"{checksum:08x}"


def open_current(folder: Path, provider: str) -> Catalog | None:
    """The catalog, or None if it is missing, damaged or out of date."""
    path = catalog_path(folder, provider)
    if not path.is_file():
        return None
    try:
        catalog = Catalog(provider, path)
    except (sqlite3.DatabaseError, DamagedCatalogError):
        return None
    return catalog if catalog.meta.get("fingerprint") == fingerprint(provider) else None


def is_due(catalog: Catalog, sourcing: Sourcing) -> bool:
    """Whether its specs are to be downloaded again unasked. Those that an operator gave never are."""
    meta = catalog.meta
    is_downloaded = sourcing.automatic and meta.get("origin") == "downloaded"
    return bool(is_downloaded and time.time() - meta["obtained"] > sourcing.ttl_seconds)


def terms_of(provider: str, sourcing: Sourcing) -> str:
    """What a build's failure may be down to. Once they change, the next need not wait."""
    return f"{fingerprint(provider)} {sourcing.online} {sourcing.mirrors.get(provider, '')}"
