"""Reads the persona's prose, and puts in the scripts that it names. docs/persona.md has the layout."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent
CLOUDS = FOLDER / "clouds"

_MARK = re.compile(r"\A(?:<!--|//) Model-written\..*\n")
_SCRIPT = re.compile(r"^\{\{([\w-]+\.js)\}\}$", re.M)
_FUNCTIONS = ("read", "each", "write", "retire", "twoMonths")


def prose(path: Path) -> str:
    """A line `{{NAME.js}}` becomes that script, from the same folder."""
    return _SCRIPT.sub(lambda named: f"```js\n{script(path.with_name(named[1]))}\n```", _text(path))


def script(path: Path) -> str:
    """Ready to run: after its first paragraph, which has its input, come the shared functions that it calls."""
    head, _, body = _text(path).partition("\n\n")
    used = [name for name in _FUNCTIONS if re.search(rf"(?<![\w.]){name}\(", body.replace("...", " "))]
    prelude = [_text(FOLDER / "prelude" / f"{name}.js") for name in ("call", *used) if used]
    return "\n".join([head, *prelude, body])


def _text(path: Path) -> str:
    return _MARK.sub("", path.read_text(encoding="utf-8")).strip()
