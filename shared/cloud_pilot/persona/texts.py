"""Reads the persona's prose, and puts in the scripts that it names. docs/persona.md has the layout."""

import json
import re
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
CLOUDS = FOLDER / "clouds"

_MARK = re.compile(r"\A(?:<!--|//) Model-written\..*\n")
_SCRIPT = re.compile(r"^\{\{([\w-]+\.js)\}\}$", re.M)
_TEXT_OR_KEY = re.compile(r'"(?:\\.|[^"\\])*"|(\w+)(?=:)')
_FUNCTIONS = ("read", "each", "write", "retire", "twoMonths")


def prose(path: Path) -> str:
    """A line `{{NAME.js}}` becomes the arguments that run that script, from the same folder."""
    return _SCRIPT.sub(lambda named: f"```json\n{_call(path.with_name(named[1]))}\n```", _text(path))


def script_name(path: Path) -> str:
    return f"script:{path.parent.name}/{path.stem}"


def inputs(path: Path) -> dict[str, Any]:
    """With their defaults. A script's first line is `const input = {...};`, which is JSON but for its bare keys."""
    literal = _text(path).partition("\n")[0].removeprefix("const input = ").removesuffix(";")
    return dict(json.loads(_TEXT_OR_KEY.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], literal)))


def script(path: Path) -> str:
    """Ready to run: after its first paragraph, which has its input, come the shared functions that it calls."""
    head, _, body = _text(path).partition("\n\n")
    used = [name for name in _FUNCTIONS if re.search(rf"(?<![\w.]){name}\(", body.replace("...", " "))]
    prelude = [_text(FOLDER / "prelude" / f"{name}.js") for name in ("call", *used) if used]
    return "\n".join([head, *prelude, body])


def _call(path: Path) -> str:
    return json.dumps({"code": script_name(path), "params": inputs(path)})


def _text(path: Path) -> str:
    return _MARK.sub("", path.read_text(encoding="utf-8")).strip()
