import os

import pytest

from tests.harness.processes import BIN


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, install_env):
    """An empty project, for a user with an empty HOME. EXAMPLES_BIN names the folder of another cloud-pilot to run."""
    for name in ("user", "project", "shop"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setenv("PATH", install_env.get("EXAMPLES_BIN", str(BIN)), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"
