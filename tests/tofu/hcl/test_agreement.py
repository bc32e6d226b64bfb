"""The check and the real OpenTofu read the same text in the same way."""

import json
import random
import re
import subprocess
from collections import defaultdict

import pytest

from cloud_pilot.tofu.hcl.native import parse_native
from cloud_pilot.tofu.hcl.tree import ParseError
from tests.harness.tofu import TOFU
from tests.tofu.hcl.corpus import ACCEPTED, INVALID, REFUSED, files_of

pytestmark = pytest.mark.slow

PIECES = ["$", "%", "{", "}", "${", "$${", "%%{", "~", "x", " ", "\n", "\r\n", "E", "\nE\n", " E \n", "\\", '\\"', '"']
PIECES += ["\r", "#", "/*", "*/", "${1}", '${"a"}', "%{if true}", "%{endif}", "\xa0", "\x1c", "é", "${<<E\n"]
AROUND = [('"', '"'), ("<<E\n", "\nE"), ("<<-E\r\n", "\r\nE\r"), ("1 #", ""), ("1 /*", "*/")]
ENDINGS = ["", '#"\n', '#}"\n', "#*/\n", "c = <<E\nd = 1\nE\n", "c = <<F\nE\nd = <<F\nF\n"]
ABOUT_THE_CALLER = ("Invalid import configuration", "Missing required provider configuration")


def errors_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    done = subprocess.run([TOFU, "validate", "-json"], cwd=folder, env={"HOME": str(folder)}, capture_output=True)
    return [each for each in json.loads(done.stdout)["diagnostics"] if each["severity"] == "error"]


def test_opentofu_loads_the_corpus_and_rejects_what_the_check_calls_invalid(tmp_path):
    """Each case is a module of one configuration, so that one start of tofu judges them all."""
    texts = [*(text for text, _, _ in REFUSED.values()), *ACCEPTED.values(), *INVALID]
    files = {f"m{index}/{name}": data for index, text in enumerate(texts) for name, data in files_of(text).items()}
    names = [f"m{index}" for index in range(len(texts))]
    modules = [{"Key": name, "Source": f"./{name}", "Dir": name} for name in names]
    files["main.tf"] = "".join(f'module "{name}" {{ source = "./{name}" }}\n' for name in names).encode()
    files[".terraform/modules/modules.json"] = json.dumps({"Modules": modules}).encode()
    rejected = {
        texts[names.index(each["range"]["filename"].partition("/")[0])]: each["summary"]
        for each in errors_of(tmp_path, files)
        if each["summary"] not in ABOUT_THE_CALLER
    }
    assert {text: why for text, why in rejected.items() if text not in INVALID} == {}
    assert set(rejected) == set(INVALID)


def test_both_agree_on_where_strings_heredocs_and_comments_end(tmp_path):
    """tofu names each argument that it finds at the top of a file, since none belongs there."""
    chance, texts = random.Random(1), {}
    for index in range(3000):
        opening, closing = chance.choice(AROUND)
        inside = "".join(chance.choices(PIECES, k=chance.randint(0, 5)))
        texts[f"f{index}.tf"] = f"a = {opening}{inside}{closing}\nb = 1\n{chance.choice(ENDINGS)}"
    found, invalid = defaultdict(set), set()
    for error in errors_of(tmp_path, {name: text.encode() for name, text in texts.items()}):
        if error["summary"] == "Unsupported argument":
            found[error["range"]["filename"]].add(re.search('"(.*?)"', error["detail"])[1])
        else:
            invalid.add(error["range"]["filename"])
    assert 500 < len(invalid) < 2500
    assert [text for name, text in texts.items() if arguments(text) != (None if name in invalid else found[name])] == []


def arguments(text):
    try:
        return {item.name for item in parse_native(text)}
    except ParseError:
        return None
