import itertools
import json

import pytest

from mcp_edge.project.survey import survey


def lay_out(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


@pytest.fixture
def folder(tmp_path):
    """Makes a new folder with these files."""
    numbers = itertools.count()
    return lambda files=None: lay_out(tmp_path / f"folder{next(numbers)}", files or {})


@pytest.fixture
def look(folder):
    """Surveys a new project, for a new user. Gives the survey, and its servers by id."""

    def run(files=None, agent="coder", *, user=None, pointers=None, mode=0o600, **variables):
        home = folder(user)
        if pointers is not None:
            text = pointers if isinstance(pointers, str) else json.dumps(pointers)
            lay_out(home, {".cloud-pilot/mcp-credentials.json": text})
            (home / ".cloud-pilot/mcp-credentials.json").chmod(mode)
        project = folder(files) if isinstance(files, dict | None) else files
        found = survey(project, agent, {"HOME": str(home), **variables})
        return found, {server.id: server for server in found.servers}

    return run
