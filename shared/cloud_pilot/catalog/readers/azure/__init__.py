"""Azure Resource Manager, from the Swagger files of Azure/azure-rest-api-specs."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from cloud_pilot.catalog.readers import Skip, Specs
from cloud_pilot.data_files import toml_beside
from cloud_pilot.errors import InputError


@cache
def facts() -> dict[str, Any]:
    return toml_beside(__file__, "facts")


def stamps() -> Sequence[Path]:
    return []


def regions() -> Sequence[str]:
    return ["global", *(name for names in facts()["regions"].values() for name in names.split())]


def specs(folder: Path | None, skip: Skip) -> Specs:
    from cloud_pilot.catalog.readers.azure.services import read_service
    from cloud_pilot.catalog.readers.azure.survey import survey

    services = survey(folder.resolve(), skip) if folder else {}
    if not (folder and services):
        raise InputError(
            f"There are no Azure specs in {folder or 'this installation'}. Give `catalog refresh --provider azure "
            "--from` a copy of Azure/azure-rest-api-specs, or leave --from out to download them."
        )
    readers = [partial(read_service, name, found, folder.resolve(), skip) for name, found in services.items()]
    return Specs("azure-rest-api-specs", readers)
