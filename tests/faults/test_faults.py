"""A fixed sample of `make faults`. It needs processes of its own, since it forks and replaces the clock."""

import subprocess
import sys

import pytest

from tests.harness.processes import ROOT


@pytest.mark.slow
def test_no_promise_breaks_under_a_sample_of_faults_and_the_oracle_notices_planted_ones(cache_dir):
    done = subprocess.run([sys.executable, "-m", "tests.faults.sample"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
