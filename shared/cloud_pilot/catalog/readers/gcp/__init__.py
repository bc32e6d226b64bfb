"""Google Cloud, from the Discovery documents that google-api-python-client installs. The package is never imported."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from cloud_pilot.catalog.readers import Skip, Specs
from cloud_pilot.data_files import toml_beside
from cloud_pilot.errors import InputError
from cloud_pilot.installed import package_folder


@cache
def knowledge() -> dict[str, Any]:
    return toml_beside(__file__, "knowledge")


def stamps() -> Sequence[Path]:
    return [package_folder("googleapiclient") / "version.py"]


def regions() -> Sequence[str]:
    return [*knowledge()["regions"].split(), *knowledge()["wider_locations"].split()]


def specs(folder: Path | None, skip: Skip) -> Specs:
    from importlib.metadata import version

    from cloud_pilot.catalog.readers.gcp.documents import chosen_files
    from cloud_pilot.catalog.readers.gcp.services import read_service

    documents = folder or package_folder("googleapiclient") / "discovery_cache" / "documents"
    if not (apis := chosen_files(documents, skip)):
        raise InputError(f"There is no Discovery document in {documents}. Name a folder of files like compute.v1.json.")
    source = folder.name if folder else f"google-api-python-client {version('google-api-python-client')}"
    return Specs(source, [partial(read_service, name, files, skip) for name, files in sorted(apis.items())])
