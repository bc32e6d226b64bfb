"""Holds every recipe, written or derived, against the catalog."""

import re

import pytest

from cloud_pilot.catalog.model import Access
from cloud_pilot.catalog.params import canonical
from cloud_pilot.errors import CloudError
from cloud_pilot.undo.calls import SPREAD, parse
from cloud_pilot.undo.creation import Creation
from cloud_pilot.undo.expressions import compiled
from cloud_pilot.undo.knowledge import DATA, knowledge, services
from cloud_pilot.undo.recipe import Recipe
from scripts import undo_coverage
from tests.undo.proofs import CASES

pytestmark = pytest.mark.slow


def reads_and_steps(known):
    for create in known.creates.values():
        yield [create.existing, create.reused, create.exists, create.source], create.undo
    for setting in known.settings.values():
        lookups = [write.lookup for write in setting.writes.values()]
        yield [setting.read, *lookups], [*setting.remove, *setting.restore, *setting.revert]
    yield [contents.count for contents in known.contents.values()], []


def check_call(catalog, service, line):
    call = parse(line)
    operation = call.operation(catalog, service)
    members = catalog.shapes(service)(operation.input).members if operation.input else {}
    names = {name for name, _ in call.arguments}
    assert call.waits or operation.name == call.name
    assert names - {SPREAD} <= members.keys(), line
    assert SPREAD in names or {name for name, member in members.items() if member.required} <= names, line
    for expression in filter(None, [call.each, call.condition, call.view, *(each for _, each in call.arguments)]):
        compiled(expression)
    return operation.access


@pytest.mark.parametrize("service", services("aws"))
def test_every_operation_parameter_and_waiter_in_the_data_exists(catalog, service):
    known = knowledge("aws", service)
    for reads, steps in reads_and_steps(known):
        for line in filter(None, reads):
            assert check_call(catalog, service, line) is Access.READ, line
        for line in steps:
            assert check_call(catalog, service, line).changes != parse(line).waits, line
    named = {*known.creates, *known.cannot, *(name for each in known.contents.values() for name in each.fills)}
    for setting in known.settings.values():
        named |= {*setting.writes, setting.like, *(write.reverse for write in setting.writes.values())}
        for write in setting.writes.values():
            for expression in filter(None, [write.sets, write.left, write.when, *write.unless, *write.partly]):
                compiled(expression)
    assert named - {""} <= {entry.name for entry in catalog.entries(service) if entry.access.changes}
    for create in known.creates.values():
        assert {*create.leaves, *create.includes} <= known.settings.keys()
        assert not create.holds or create.holds in known.contents


def texts(shapes, shape, prefix, depth):
    """Every text field down to a depth, each with a value that tells where it came from."""
    members = shapes(shape).members if shape else {}
    kinds = {name: shapes(member.shape).kind for name, member in members.items()}
    inner = {n: texts(shapes, members[n].shape, prefix, depth - 1) for n in members if depth and kinds[n] == "object"}
    return {name: f"{prefix}-{name}" for name in members if kinds[name] == "string"} | inner


def required_texts(shapes, operation):
    given = texts(shapes, operation.input, "given", 0)
    return {name: value for name, value in given.items() if shapes(operation.input).members[name].required}


@pytest.fixture(scope="module")
def derived(catalog):
    return list(undo_coverage.derived(catalog))


def test_every_derived_pair_deletes_the_returned_id_without_a_read(catalog, derived):
    pairs = [operation for operation, part in derived if isinstance(part, Creation)]
    assert len(pairs) > 50
    for operation in pairs:
        shapes = catalog.shapes(operation.service)
        recipe = Recipe(catalog, operation, required_texts(shapes, operation))
        if not recipe.reverse_action:
            assert "older resource" in recipe.why_not
            continue
        assert recipe.before(None) is None
        reversal = recipe.after(None, texts(shapes, operation.output, "made", 1), None)
        assert reversal.cannot == "", operation.name
        [step], [(name, made)] = reversal.steps, reversal.ids.items()
        assert step["action"] == operation.name.replace("Create", "Delete", 1)
        assert step["params"][name] == made == f"made-{name}"


def test_every_derived_watch_makes_a_valid_read(catalog, derived):
    def read(service, action, params):
        operation = catalog.operation(service, action)
        assert operation.access is Access.READ
        canonical(operation, catalog.shapes(service), params)
        raise CloudError("Not there.", code="ResourceNotFoundException")

    for operation, part in derived:
        if not isinstance(part, Creation):
            recipe = Recipe(catalog, operation, required_texts(catalog.shapes(operation.service), operation))
            assert recipe.reverse_action is None
            assert recipe.overwrites(recipe.before(read))


def test_a_preview_names_the_reverse_even_if_every_value_is_a_placeholder(catalog):
    for case in CASES:
        params = dict.fromkeys(case.params, "{{step1.Id}}")
        recipe = Recipe(catalog, catalog.operation(case.service, case.action), params)
        assert catalog.operation(case.service, recipe.reverse_action).access.changes
        assert recipe.why_not == ""


def test_the_coverage_page_is_current(catalog):
    assert undo_coverage.PAGE.read_text() == undo_coverage.page(catalog)


@pytest.mark.parametrize("service", services("aws"))
def test_no_recipe_negates_a_path_without_brackets(service):
    """JMESPath reads `!a.b` as `(!a).b`, which is always null."""
    assert not re.findall(
        r"![\w()]*\w\.\w+", re.sub(r"!\([\w.]+\)", "", (DATA / "aws" / f"{service}.toml").read_text())
    )
