import pytest

from tests.harness.sshd import sshd


@pytest.fixture(scope="module")
def server():
    with sshd() as running:
        yield running
