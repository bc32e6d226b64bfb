"""botocore sessions that share one copy of the service models."""

import os
from collections.abc import Iterator
from functools import cache

from botocore.loaders import Loader
from botocore.session import Session

from cloud_pilot import __version__
from cloud_pilot.catalog.readers.aws.loader import InstalledModels


@cache
def models() -> Loader:
    return InstalledModels(documented=False)


def new_session(profile: str) -> Session:
    session = Session(profile=profile or None)
    session.register_component("data_loader", models())
    session.user_agent_extra = f"cloud-pilot/{__version__}"
    return session


def shared_files() -> Iterator[str]:
    """The files that `aws configure` and credential rotators write."""
    for variable, default in (
        ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        ("AWS_CONFIG_FILE", "~/.aws/config"),
    ):
        yield os.path.expanduser(os.environ.get(variable, default))  # noqa: PTH111
