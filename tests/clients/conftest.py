import json
import os
from types import SimpleNamespace

import pytest

from mcp_edge.cli.main import main


@pytest.fixture
def desk(tmp_path, home, monkeypatch, capfd):
    """A user's home folder and a project, and `connect` run in this process."""
    user, project = tmp_path / "user", tmp_path / "my project"
    (project / ".cloud-pilot").mkdir(parents=True)
    user.mkdir()
    for name in list(os.environ):
        if name.startswith(("XDG_", "GITHUB_", "GH_", "GITLAB_", "KUBE", "TERRAFORM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(user))

    def text(client, *options):
        code = main(["connect", "--client", client, "--project-dir", str(project), *options])
        return code, "".join(capfd.readouterr())

    def run(client, *options):
        return json.loads(text(client, "--json", *options)[1])

    def actions(client, *options):
        return {each["name"]: each["action"] for each in run(client, *options)["result"]["servers"]}

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    overrides = (project / ".cloud-pilot/.env").write_text
    return SimpleNamespace(
        user=user, project=project, text=text, run=run, actions=actions, files=files, overrides=overrides
    )
