"""Reads the knowledge that is kept as TOML beside the code."""

import tomllib
from pathlib import Path
from typing import Any


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def toml_beside(module_file: str, name: str = "") -> dict[str, Any]:
    """`NAME.toml` in the module's folder. With no name, the file that is named as the module is."""
    module = Path(module_file)
    return read_toml(module.with_name(f"{name or module.stem}.toml"))
