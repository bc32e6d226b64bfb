"""botocore sessions that share one copy of the service models."""

import gzip
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from botocore.loaders import JSONFileLoader, Loader
from botocore.session import Session

from cloud_pilot import __version__


class _PlainFiles(JSONFileLoader):
    """Reads models into plain dicts without their documentation: half the time, and a third of the memory."""

    def load_file(self, file_path: str) -> Any:
        for path, read in ((Path(f"{file_path}.json"), bytes), (Path(f"{file_path}.json.gz"), gzip.decompress)):
            if path.is_file():
                hook = _undocumented if path.name.startswith("service-2.json") else None
                return json.loads(read(path.read_bytes()), object_hook=hook)
        return None


def _undocumented(node: dict[str, Any]) -> dict[str, Any]:
    if type(node.get("documentation")) is str:
        del node["documentation"]
    return node


class _InstalledModels(Loader):
    """Only the installed models, which the catalog was built from, and without listing all of them at each start."""

    def __init__(self) -> None:
        super().__init__([self.BUILTIN_DATA_PATH], _PlainFiles(), include_default_search_paths=False)
        self._models: dict[tuple[str, str], Any] = {}

    def load_service_model(self, service_name: str, type_name: str, api_version: str | None = None) -> Any:
        if (key := (service_name, type_name)) not in self._models:
            version = max(os.listdir(Path(self.BUILTIN_DATA_PATH, service_name)))  # noqa: PTH208
            self._models[key] = self.load_data(f"{service_name}/{version}/{type_name}")
        return self._models[key]


@cache
def models() -> Loader:
    return _InstalledModels()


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
