"""Every operation and parameter that the persona names is in its cloud's catalog."""

import re

import pytest

from cloud_pilot.errors import PilotError
from cloud_pilot.persona.texts import CLOUDS, FOLDER
from tests.harness.specs import built_catalog

NAME = r"([A-Za-z][\w.-]*):([A-Za-z][\w.-]*)"
IN_PROSE = re.compile(rf"`(?!guide:){NAME}(?:\(([^`]*)\))?`")
IN_SCRIPT = re.compile(rf'\b(?:read|each|write|call)\(\s*"{NAME}"(?:,\s*(?=\{{))?')
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`[^`]*`|\.\.\.|[\w$]+|\S')


def keys_in(source):
    """The path of each key of the object literal that `source` starts with. Expressions are passed over."""
    tokens, found = TOKEN.findall(source), []
    # For each open bracket: the path of what it holds, or None within an expression.
    opened, path = [], ()
    for before, token, after in zip([":", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in ("{", "[", "("):
            in_list = opened and opened[-1][0] == "[" and before in ("[", ",")
            held = opened[-1][1] if in_list else path if before == ":" and token != "(" else None
            opened.append((token, held))
            path = None
        elif token in ("}", "]", ")"):
            opened.pop()
            path = None
        elif opened and opened[-1][0] == "{" and before in ("{", ",") and after in (":", ",", "}"):
            if opened[-1][1] is not None:
                found.append(path := (*opened[-1][1], token.strip('"')))
        elif token != ":":
            path = None
        if not opened:
            break
    return found


def named_in(path):
    text = path.read_text()
    if path.suffix == ".js":
        assert not re.search(r"sdk\.(request|each)\((?!call\()", text), f"{path.name}: use read, each, write or call"
        return [(each[1], each[2], keys_in(text[each.end() :])) for each in IN_SCRIPT.finditer(text)]
    return [
        (service, operation, [tuple(each.split(".")) for each in re.findall(r"[^,\s]+", params)])
        for service, operation, params in IN_PROSE.findall(text)
    ]


def fault(catalog, service, name, paths):
    try:
        operation = catalog.operation(service, name)
    except PilotError as error:
        return error.message
    if (operation.service, operation.name) != (service, name):
        return f"{service}:{name} is spelt {operation.service}:{operation.name}"
    shapes = catalog.shapes(service)
    for path in paths:
        shape = shapes(operation.input) if operation.input else None
        if shape and ".".join(path) in shape.members:
            continue
        for key in path:
            while shape and shape.kind == "list":
                shape = shapes(shape.item)
            if shape and key in shape.members:
                shape = shapes(shape.members[key].shape)
            elif shape and (shape.kind in ("map", "any") or shape.open):
                break
            else:
                return f"{service}:{name} has no parameter {'.'.join(path)}"
    return None


@pytest.mark.parametrize("cloud", sorted(folder.name for folder in CLOUDS.iterdir()))
def test_every_named_operation_and_parameter_exists(cloud):
    catalog = built_catalog(cloud)
    named = [(path.name, each) for path in sorted((CLOUDS / cloud).iterdir()) for each in named_in(path)]
    assert named
    assert [f"{file}: {problem}" for file, each in named if (problem := fault(catalog, *each))] == []


def test_a_wrong_name_is_noticed_at_any_depth(catalog):
    def check(name, literal):
        return fault(catalog, "ec2", name, keys_in(literal))

    assert check("DescribeVolumes", '{Filters: [{Name: "a", Values: f({x: 1})}], VolumeIds, ...{y: 1}}, {z}') is None
    assert "Filters.Value" in check("DescribeVolumes", '{Filters: [{Name: "a"}, {Value: []}]}')
    assert "VolumeId" in check("DescribeVolumes", "{VolumeId}")
    assert "DescribeVolumes" in check("DescribeVolume", "{}")


def test_prose_and_scripts_say_that_a_model_wrote_them():
    files = [path for path in FOLDER.rglob("*") if path.suffix in (".md", ".js", ".toml")]
    assert [path.name for path in files if "Model-written." not in path.read_text().partition("\n")[0]] == []
