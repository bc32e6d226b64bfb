"""The docs are checked against the product. tests/examples runs their commands and scripts."""

import dataclasses
import json
import re
import shlex
from typing import get_args, get_type_hints

import pytest
from ruamel.yaml import YAML

from cloud_pilot.config import tofu_state
from cloud_pilot.config.load import HCP_OVERRIDES, OVERRIDES, load
from cloud_pilot.config.model import Config
from cloud_pilot.parsing import camel
from mcp_edge.cli.parser import build_parser
from tests.harness.pages import PAGES, TEXT, blocks, commands
from tests.harness.processes import ROOT

SOURCE = "".join(
    path.read_text() for folder in ("shared", "mcp_edge", "functions") for path in (ROOT / folder).rglob("*.py")
)
# For each section of the config: the page and the heading under which a table has its keys. The longest match counts.
KEY_TABLES = {
    "": [("configuration.md", "Other keys")],
    "providers.": [("configuration.md", "Accounts"), ("configuration.md", "Policy")],
    "roles.": [("changes.md", "Roles")],
    "http.oauth.": [("oauth.md", "Brokered sign-in"), ("oauth.md", "Keys of both modes")],
    "auth.vault.": [("clouds.md", "Vault")],
    "tofu.": [("tofu.md", "Keys")],
    "tofu.providers.": [("tofu-providers.md", "OpenTofu providers and modules")],
    "hcpTerraform.": [("hcp-terraform.md", "Keys")],
    "persona.": [("persona.md", "Persona")],
    "specs.": [("catalog.md", "On a laptop or a single server")],
}


def keys(cls, prefix=""):
    """Every key with its default, sections too."""
    for field in dataclasses.fields(cls):
        hint, name = get_type_hints(cls)[field.name], prefix + camel(field.name)
        yield name, field.default
        for section in filter(dataclasses.is_dataclass, (hint, *get_args(hint))):
            yield from keys(section, f"{name}.")


def under(page, heading):
    return re.search(rf"^#+ {heading}\n(.*?)(?=^#+ |\Z)", TEXT[page], re.MULTILINE | re.DOTALL)[1]


def rows(text, first):
    """Those of the tables whose first column's title starts so."""
    for table in re.findall(rf"^\| {first}.*\n(?:\|.*\n)+", text, re.MULTILINE):
        titles, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        yield from (
            {**dict(zip(titles, cells, strict=True)), "names": quoted(cells[0]), "all": cells} for cells in body
        )


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def spelt(default):
    return " ".join(default) if isinstance(default, tuple) else json.dumps(default).strip('"')


def test_the_tables_of_keys_and_the_models_agree_on_names_and_defaults():
    defaults, documented, stated = dict(keys(Config)), set(), {}
    for section, places in KEY_TABLES.items():
        for place in places:
            found = list(rows(under(*place), "Key"))
            assert found, place
            for row in found:
                names = [name if name.startswith(section) else section + name for name in row["names"]]
                assert set(names) <= set(defaults), place
                documented |= {name.rsplit(".", up)[0] for name in names for up in range(3)}
                # A row may give a key's own keys in its text.
                inner = quoted(" ".join(row["all"]))
                documented |= {f"{start}{each}" for each in inner for start in (section, f"{names[0]}.")}
                if len(names) == 1 and re.fullmatch(r"`[^`]+`|\d+", row.get("Default", "")):
                    stated[place, names[0]] = row["Default"].strip("`")
    assert set(defaults) - documented == set()
    assert len(stated) > 40
    assert {(place, key): spelt(defaults[key]) for place, key in stated} == stated


def test_each_state_backends_keys_are_documented_and_exist():
    text = under("tofu-state.md", "Keys of `stateConfig`")
    shared = {*quoted(text.partition("| Backend")[0]), "existing"}
    found = list(rows(text, "Backend"))
    assert len(found) == 5
    for row in found:
        real = set(dict(keys(getattr(tofu_state, f"{row['names'][0].capitalize()}State"))))
        listed = set(quoted(re.sub(r"\(.*?\)", "", row["Keys"])))
        assert listed <= real <= listed | shared


def test_every_variable_is_documented_and_every_documented_one_is_read():
    listed = {name for row in rows(TEXT["configuration.md"], "Variable") for name in row["names"]}
    assert {*OVERRIDES, *HCP_OVERRIDES} <= listed
    assert [name for name in listed if f'"{name}"' not in SOURCE] == []


def test_every_error_code_is_documented_and_every_documented_one_exists():
    listed = {name for row in rows(TEXT["errors.md"], "Code") for name in row["names"]}
    assert set(re.findall(r'\bcode ?= ?"([a-z_]+)"', SOURCE)) - listed == set()
    named = {name for text in TEXT.values() for row in rows(text, "(?:Code|Error) ") for name in row["names"]}
    assert [code for code in listed | named if f'"{code}"' not in SOURCE] == []


def test_the_alarms_are_those_of_the_template():
    real = re.findall(r"AlarmName: !Sub cloud-pilot-\$\{Stage\}-(\S+)", (ROOT / "template.yaml").read_text())
    assert sorted(row["names"][0] for row in rows(TEXT["operations.md"], "Alarm")) == sorted(real)


@pytest.mark.parametrize("block", blocks("yaml"), ids=lambda block: block[:20])
def test_each_example_config_loads(home, block, monkeypatch):
    monkeypatch.setenv("CLOUD_PILOT_STORE_KEY", "k" * 64)
    (home / "config.yaml").write_text(block)
    assert load().config != Config()


def test_each_example_command_parses():
    ours = [line for page in TEXT for line in commands(page) if line.startswith("cloud-pilot ")]
    assert len(ours) > 10
    parser = build_parser()
    for line in ours:
        assert parser.parse_args(shlex.split(line, comments=True)[1:]).handler


def test_links_and_their_headings_exist_and_the_readme_leads_to_every_page():
    for name, text in TEXT.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = PAGES[name].parent / (target or name)
            assert path.exists(), (name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
                assert anchor in anchors, (name, target, anchor)
    assert [name for name in PAGES if f"{name})" not in TEXT["README.md"]] == ["README.md"]


def test_every_named_test_exists_and_every_promise_names_one():
    tests = {path.relative_to(ROOT): path.read_text() for path in ROOT.glob("tests/**/test_*.py")}
    everything = "".join(tests.values())
    for name, text in TEXT.items():
        for target in re.findall(r"[` ](tests/[\w/.*]*\w)", text):
            assert list(ROOT.glob(target)), (name, target)
        for test in re.findall(r"(?:`|::)(test_\w+)`", text):
            assert f"def {test}(" in everything, (name, test)
    for row in rows(TEXT["security.md"], "Promise"):
        targets = [each.partition("::")[0] for each in quoted(row["Tests"]) if each.startswith("tests/")]
        assert targets, row
        for target in targets:
            assert any(path.match(target) or path.is_relative_to(target) for path in tests), target


def test_images_are_published_only_after_the_tests_and_actions_are_pinned():
    flows = {path.name: YAML(typ="safe").load(path) for path in ROOT.glob(".github/workflows/*.yml")}
    jobs = flows["images.yml"]["jobs"]
    assert jobs[jobs["image"]["needs"]]["uses"] == "./.github/workflows/ci.yml"
    assert "if" not in jobs["image"]
    assert "workflow_call" in flows["ci.yml"]["on"]
    for flow in flows.values():
        assert flow["permissions"] == {"contents": "read"}
        for job in flow["jobs"].values():
            assert "permissions" not in job or job is jobs["image"]
            actions = [step["uses"] for step in job.get("steps", ()) if "uses" in step]
            assert [each for each in actions if not re.search("@[0-9a-f]{40}$", each)] == []
