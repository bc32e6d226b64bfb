"""A user's file keeps everything but the entries that are edited."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloud_pilot.errors import ConfigError
from mcp_edge.clients.document import Document
from mcp_edge.clients.files import File

ENTRY = {"cmd": "x"}


def edited(tmp_path, name, text, entries):
    return Document(File(tmp_path / name, text.encode()), [["s"]]).changed(entries).decode()


# Before, and with the entry added.
JSON = [
    ("", '{\n  "s": {\n    "new": {\n      "cmd": "x"\n    }\n  }\n}\n'),
    ("// mine", '// mine\n{\n  "s": {\n    "new": {\n      "cmd": "x"\n    }\n  }\n}\n'),
    ('{"s": null}', '{"s": {"new": {"cmd": "x"}}}'),
]
JSON_AND_BACK = [
    ('{"s": {"a": "//,}"}}', '{"s": {"a": "//,}", "new": {"cmd": "x"}}}'),
    (
        '\ufeff{\r\n\t"s": {\r\n\t\t"a": 1 // one, "\r\n\t}\r\n}',
        '\ufeff{\r\n\t"s": {\r\n\t\t"a": 1, // one, "\r\n\t\t"new": {\r\n\t\t\t"cmd": "x"\r\n\t\t}\r\n\t}\r\n}',
    ),
    (
        '{\n    "s": {\n        "a": [1,],\n        /* "b": 2 */\n    },\n    "z": "é",\n}\n',
        '{\n    "s": {\n        "a": [1,],\n        /* "b": 2 */\n        "new": {\n            "cmd": "x"\n        },\n    },\n    "z": "é",\n}\n',
    ),
]
YAML = [
    ("", "s:\n  new:\n    cmd: x\n"),
    ("# mine", "# mine\ns:\n  new:\n    cmd: x\n"),
    ("a: 'on'\nb:\n# end\n", "a: 'on'\nb:\ns:\n  new:\n    cmd: x\n# end\n"),
    ("s: {}  # none\nz: 1\n", "s:  # none\n  new:\n    cmd: x\nz: 1\n"),
    ("s:\nz: 1\n", "s:\n  new:\n    cmd: x\nz: 1\n"),
]
YAML_AND_BACK = [
    (
        "\ufeff---\r\ns:\r\n    a:\r\n        args:\r\n        - 1   # one\r\n\r\n# next\r\nz:   ~\r\n",
        "\ufeff---\r\ns:\r\n    a:\r\n        args:\r\n        - 1   # one\r\n    new:\r\n        cmd: x\r\n\r\n# next\r\nz:   ~\r\n",
    ),
    ("s:\n  a:\n    d: |\n      🙂\nz: 1\n", "s:\n  a:\n    d: |\n      🙂\n  new:\n    cmd: x\nz: 1\n"),
    ("k: &k {v: 1}\ns:\n  a: *k\n", "k: &k {v: 1}\ns:\n  a: *k\n  new:\n    cmd: x\n"),
    ("s: {a: 1}\n", 's: {a: 1, "new": {"cmd": "x"}}\n'),
]


@pytest.mark.parametrize(("name", "cases", "back"), [("c.json", JSON, JSON_AND_BACK), ("c.yaml", YAML, YAML_AND_BACK)])
def test_comments_order_indentation_bom_and_line_ends_stay(tmp_path, name, cases, back):
    for before, after in cases + back:
        assert edited(tmp_path, name, before, {"new": ENTRY}) == after
        assert edited(tmp_path, name, after, {"new": {"cmd": "w"}}) == after.replace(": x", ": w").replace('"x"', '"w"')
    for before, after in back:
        assert edited(tmp_path, name, after, {"new": None}) == before


NAMES = st.sampled_from("abcd")
ENTRIES = st.fixed_dictionaries({"args": st.lists(st.text("/*\"\\,]}# :'é-", max_size=5), max_size=2)})


@given(st.dictionaries(NAMES, ENTRIES), st.dictionaries(NAMES, st.none() | ENTRIES), st.sampled_from([None, 2, "\t"]))
def test_any_mix_of_edits_gives_the_servers_that_were_asked_for(tmp_path_factory, servers, edits, indent):
    edits = {name: entry for name, entry in edits.items() if entry or name in servers}
    folder, text = tmp_path_factory.getbasetemp(), json.dumps({"s": servers, "z": 1}, indent=indent)
    expected = {name: entry for name, entry in (servers | edits).items() if entry}
    assert json.loads(edited(folder, "c.json", text, edits)) == {"s": expected, "z": 1}
    text = edited(folder, "c.yaml", edited(folder, "c.yaml", "z: 1\n", servers), edits)
    assert Document(File(folder / "c.yaml", text.encode()), [["s"]]).servers == expected


def test_a_broken_file_is_refused_without_quoting_it(tmp_path):
    for name, text, said in [
        ("c.json", '{"s": {\n"a": "SECRET" "b"}}', "line 2"),
        ("c.json", '{"s": {}, "s": {"a": "SECRET"}}', "twice"),
        ("c.json", '{"s": {,}}', "line 1"),
        ("c.json", '{"s": ["SECRET"]}', "not a table"),
        ("c.json", "{} /* SECRET", "line 1"),
        ("c.json", "[" * 100_000, "recursion"),
        ("c.json", "/* " * 300_000, "line 1"),
        ("c.yaml", "s:\n  a: SECRET\n  a: SECRET2\n", "line 3"),
        ("c.yaml", "s: [SECRET\n", "line 2"),
        ("c.yaml", "s: &all\n  a: SECRET\ncopy: *all\n", "anchors"),
    ]:
        with pytest.raises(ConfigError, match=said) as raised:
            edited(tmp_path, name, text, {"new": ENTRY})
        assert "SECRET" not in raised.value.message
