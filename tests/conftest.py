import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from cloud_pilot.catalog.freshness import open_current

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cache_dir():
    """A cache with the AWS catalog in it. It is kept between runs, and rebuilt when the code or the specs change."""
    folder = ROOT / ".tools" / "cache"
    command = [sys.executable, "-m", "cloud_pilot.catalog.build", "aws", str(folder)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="session")
def catalog(cache_dir):
    return open_current(cache_dir, "aws")


@pytest.fixture(scope="session")
def shared_material():
    """Labelled queries and spec snapshots, which are kept beside the checkout and not in it."""
    folder = ROOT.parent / "shared"
    if not (folder / "search").is_dir():
        pytest.skip("../shared is absent")
    return folder
