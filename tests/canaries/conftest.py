import logging

import pytest

from tests.canaries.watch import Watch
from tests.clouds.conftest import catalog_of, emulate, serve  # noqa: F401


@pytest.fixture
def watch(home, caplog, capfd, monkeypatch):
    """Its `finish` adds the logs, at the most that a setting can make them say, and the home folder, then searches."""
    caplog.set_level("DEBUG", "cloud_pilot")
    for name, value in {"TF_LOG": "trace", "AZURE_LOG_LEVEL": "debug", "DEBUG": "sdk"}.items():
        monkeypatch.setenv(name, value)
    watch = Watch()

    def finish(*own_files):
        for record in caplog.records:
            watch.see("log", logging.Formatter().format(record) + repr(vars(record)))
        watch.see("log", "".join(capfd.readouterr()))
        watch.see_files(home, "config.yaml", *own_files)
        watch.check()

    watch.finish = finish
    return watch
