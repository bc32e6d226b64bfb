"""Loads botocore's models, for the catalog and for the adapter alike, so that what is classed is what is sent."""

import gzip
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from botocore.loaders import JSONFileLoader, Loader


class _PlainFiles(JSONFileLoader):
    """Reads into plain dicts, in half the time and memory of botocore's ordered ones."""

    def __init__(self, *, documented: bool) -> None:
        self._hook = None if documented else _undocumented

    def load_file(self, file_path: str) -> Any:
        for path, read in ((Path(f"{file_path}.json"), bytes), (Path(f"{file_path}.json.gz"), gzip.decompress)):
            if path.is_file():
                return json.loads(read(path.read_bytes()), object_hook=self._hook)
        return None


def _undocumented(node: dict[str, Any]) -> dict[str, Any]:
    if type(node.get("documentation")) is str:
        node["documentation"] = ""
    return node


class InstalledModels(Loader):
    """Only the models that came with botocore: files in ~/.aws/models must not decide what counts as a read."""

    def __init__(self, *, documented: bool) -> None:
        files = _PlainFiles(documented=documented)
        super().__init__([self.BUILTIN_DATA_PATH], files, include_default_search_paths=False)

    def list_available_services(self, type_name: str) -> list[str]:
        return _service_names()


@cache
def _service_names() -> list[str]:
    # botocore looks into each of some 450 folders, before it loads the first model.
    with os.scandir(Loader.BUILTIN_DATA_PATH) as entries:
        return sorted(entry.name for entry in entries if entry.is_dir() and entry.name != "__pycache__")
