from functools import partial

import pytest

from tests.undo.driver import do_and_undo
from tests.undo.world import World


@pytest.fixture
def agent(connect):
    return connect(mode="full")


@pytest.fixture
def world(aws, wire):
    return World(aws)


@pytest.fixture
def change(agent):
    return partial(do_and_undo, agent)
