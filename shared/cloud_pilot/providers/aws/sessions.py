"""botocore sessions that share one copy of the service models."""

import os
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

from botocore.loaders import Loader
from botocore.session import Session

from cloud_pilot import __version__
from cloud_pilot.catalog import in_use
from cloud_pilot.catalog.readers.aws.loader import Models

_loading = threading.Lock()


@cache
def _installed() -> Loader:
    return Models(documented=False)


def models() -> Loader:
    """Those of the catalog in use. It is another object whenever that is another edition."""
    edition = in_use.editions.get("aws")
    return edition.remember(Models, documented=False, edition=edition) if edition else _installed()


def metadata_of(service: str) -> Any:
    """One thread at a time, or each of a fan-out's would parse the service's model for itself."""
    with _loading:
        return models().load_service_model(service, "service-2")["metadata"]


def new_session(profile: str, loader: Loader | None = None) -> Session:
    """Credentials are found with the installed models, so that no download has a say in where they come from."""
    session = Session(profile=profile or None)
    session.register_component("data_loader", loader or _installed())
    session.user_agent_extra = f"cloud-pilot/{__version__}"
    return session


def shared_files() -> Iterator[str]:
    """The files that `aws configure` and credential rotators write."""
    for variable, default in (
        ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        ("AWS_CONFIG_FILE", "~/.aws/config"),
    ):
        yield os.path.expanduser(os.environ.get(variable, default))  # noqa: PTH111
