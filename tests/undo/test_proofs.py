import pytest

from tests.undo.proofs import CASES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.service}:{case.action}")
def test_undo_leaves_the_state_as_it_was_before_the_write(case, world, change):
    for action, params in case.given:
        world.call(case.service, action, params)
    write = case.service, case.action, world.fill(case.params)
    before, changed = world.see(case.service, *case.look), []

    undone = change([write], lambda: changed.append(world.see(case.service, *case.look)))

    assert changed != [before]
    assert undone.refusals == []
    assert world.see(case.service, *case.look) == before, undone.cannot
