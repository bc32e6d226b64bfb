import pytest

from cloud_pilot.impact import costs, risks
from cloud_pilot.impact.assess import assess
from cloud_pilot.impact.knowledge import read
from cloud_pilot.impact.prices import price
from cloud_pilot.impact.values import entries

MARK = "private-words"
MAP_KEYS = {"MessageRetentionPeriod"}
ODD_VALUES = [
    "{{pending:1." + MARK + "}}",
    MARK,
    MARK.encode(),
    -1,
    10**400,
    True,
    {},
    [],
    '{"Statement":[1,{"Action":[1],"Condition":[]}]}',
]


def filled(shapes, name, leaf, depth):
    """Every parameter down to a depth, with `leaf` for all that is plain or deeper."""
    shape = shapes(name)
    if depth and shape.kind == "object":
        return {key: filled(shapes, member.shape, leaf, depth - 1) for key, member in shape.members.items()}
    if depth and shape.kind in ("list", "map"):
        item = filled(shapes, shape.item, leaf, depth - 1)
        return [item] if shape.kind == "list" else {MARK: item}
    return leaf


def params_of(catalog, call, leaf, depth):
    operation = catalog.operation(*call.split(":"))
    return filled(catalog.shapes(operation.service), operation.input, leaf, depth) if operation.input else {}


def test_every_operation_and_parameter_in_the_data_exists(catalog):
    known, problems = {}, []
    for call in [*costs.rules("aws"), *risks.rules("aws"), *" ".join(read("aws", "actions").values()).split()]:
        operation = catalog.operation(*call.split(":"))
        assert (f"{operation.service}:{operation.name}", operation.access.changes) == (call, True)
        known[call] = {name for name, _ in entries(params_of(catalog, call, "", 6))} | MAP_KEYS
    # The items that several rules share also name each other's parameters.
    shared = costs.Cost(
        "", [costs.Item(**item) for items in read("aws", "costs")["set"].values() for item in items]
    ).names
    assert shared <= set().union(*known.values())
    for index in (costs.rules("aws"), risks.rules("aws")):
        for call, rules in index.items():
            for rule in rules:
                missing = rule.names - shared - set().union(*(known[each] for each in rule.calls.split()))
                if missing or (rule.names and rule.names.isdisjoint(known[call])):
                    problems.append((call, missing))
    assert problems == []


def test_every_price_is_used_and_every_used_price_exists():
    used = {item.price for rules in costs.rules("aws").values() for rule in rules for item in rule.items}
    assert used == set(read("aws", "prices")["price"])
    assert all(min(price("aws", name).monthly_usd.values()) > 0 for name in used)


@pytest.mark.parametrize("leaf", ODD_VALUES, ids=range(len(ODD_VALUES)))
def test_no_value_breaks_a_rule_or_shows_in_its_text(catalog, impact, leaf):
    for call in [*costs.rules("aws"), *risks.rules("aws"), "iam:CreateRole"]:
        for depth in (1, 2, 3, 5):
            assert MARK not in repr(impact(call, params_of(catalog, call, leaf, depth))), call


@pytest.mark.slow
def test_every_write_of_the_catalog_is_assessed(catalog):
    kinds = []
    for service, _ in catalog.services:
        for entry in catalog.entries(service.name):
            if (operation := catalog.operation(service.name, entry.name)).access.changes:
                found = assess("aws", operation, params_of(catalog, f"{service.name}:{entry.name}", ODD_VALUES[0], 3))
                assert MARK not in repr(found)
                kinds.append(found.action_type)
    assert min(map(kinds.count, ("create", "modify", "delete"))) > 2000


@pytest.mark.parametrize(
    ("call", "description", "kind"),
    [
        ("ec2:RunInstances", "Run instances (ec2)", "create"),
        ("rds:CreateDBInstance", "Create DB instance (rds)", "create"),
        ("ec2:CreateTags", "Create tags (ec2)", "modify"),
        ("ec2:StopInstances", "Stop instances (ec2)", "modify"),
        ("wafv2:UpdateWebACL", "Update web ACL (wafv2)", "modify"),
        ("ecr:BatchDeleteImage", "Batch delete image (ecr)", "delete"),
        ("kms:ScheduleKeyDeletion", "Schedule key deletion (kms)", "delete"),
    ],
)
def test_a_write_is_described_and_classed(impact, call, description, kind):
    assert (impact(call).description, impact(call).action_type) == (description, kind)
