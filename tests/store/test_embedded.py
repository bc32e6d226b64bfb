import sqlite3
import stat
import subprocess
import sys

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.stores import open_stores


def test_the_key_is_made_on_first_use_and_is_private_to_its_home(home, tmp_path, monkeypatch):
    stores = open_stores(load())
    assert list(home.iterdir()) == []
    key = stores.key("changes")
    assert [(each.name, stat.S_IMODE(each.stat().st_mode)) for each in home.iterdir()] == [("store.key", 0o600)]
    monkeypatch.setenv("CLOUD_PILOT_HOME", str(tmp_path / "other"))
    assert open_stores(load()).key("changes") != key


def test_an_emptied_key_file_is_not_used(home):
    (home / "store.key").touch()
    with pytest.raises(UnavailableError, match="damaged"):
        open_stores(load()).key("changes")


def test_a_write_survives_a_killed_process_that_never_loaded_botocore(home):
    script = """
import os, sys
from cloud_pilot.config.load import load
from cloud_pilot.store.stores import open_stores
open_stores(load()).records.put("g", "k", {"sdk": "botocore" in sys.modules}, ttl=None, replaces=None, durable=False)
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert open_stores(load()).records.get("g", "k").value == {"sdk": False}


def test_records_of_a_newer_format_are_left_alone(home):
    sqlite3.connect(home / "records.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(UnavailableError, match="newer"):
        open_stores(load()).records.get("g", "k")


def test_only_a_write_that_says_so_goes_without_a_sync(home):
    records, modes = open_stores(load()).records, []
    for key, durable in zip("abcde", (True, False, True, False, True), strict=True):
        records.put("g", key, {}, ttl=None, replaces=None, durable=durable)
        modes += records._db.execute("PRAGMA synchronous").fetchone()
    normal, full = 1, 2
    assert modes == [full, normal, full, normal, full]
