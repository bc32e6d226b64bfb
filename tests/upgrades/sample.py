"""A home as it is committed: its files, with a dump in place of the database, and what its release said of it."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from tests.harness.tofu import TOFU

SAMPLES = Path(__file__).with_name("samples")
OWNER, APPROVER = "local:bob", "local:ana"
_NOT_STORED = shutil.ignore_patterns("records.sqlite*", "*.lock", ".terraform.*", "config.yaml", "worker.log")


def save(home, facts, folder):
    shutil.copytree(home, folder / "home", ignore=_NOT_STORED)
    with closing(sqlite3.connect(home / "records.sqlite")) as db:
        pragmas = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("journal_mode", "user_version")
        ]
        (folder / "records.sql").write_text("\n".join([*pragmas, *db.iterdump(), ""]))
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


def restore(folder, home):
    """Gives the facts."""
    shutil.copytree(folder / "home", home, dirs_exist_ok=True)
    with closing(sqlite3.connect(home / "records.sqlite")) as db:
        db.executescript((folder / "records.sql").read_text())
    # Git keeps no modes.
    for path in home.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return json.loads((folder / "facts.json").read_text())


def tofu_version():
    return json.loads(subprocess.check_output([TOFU, "version", "-json"], env={}))["terraform_version"]


def call(service, action, **params):
    return {"service": service, "action": action, "params": params}
