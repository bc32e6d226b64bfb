"""What a host's files and logs hold, as text that may be shown."""

import re

from cloud_pilot.gate.masking import MASK, mask_text

# Base64 that ends a line, or the message in a line of JSON.
_LAST_WORD = r"""(?:(?<![\w+/=-])|(?<=\\n))(?:{})(?=\s*+$|\\[rn]|"[,}}])"""
_KEY_LINE = re.compile(_LAST_WORD.format("|".join(f"[A-Za-z0-9+/=]{{{width}}}" for width in (64, 70, 76))))
_KEY_END = re.compile(_LAST_WORD.format("[A-Za-z0-9+/=]{1,76}+"))


def text_of(content: bytes) -> str | None:
    """None for binary content. A byte that is not UTF-8 is written out, so that one cannot hide a whole script."""
    return None if b"\0" in content else content.decode(errors="backslashreplace")


def mask_line(line: str, above: str = "") -> str:
    """A log's lines are picked one by one, so those of a private key have to be known without its BEGIN line.

    The line `above` gives away a key's short last line, and a value whose name is there.
    """
    line = mask_text(line)
    if above:
        _, is_apart, line = mask_text(f"{above}\n{line}").rpartition("\n")
        line = line if is_apart else MASK
    follows_key = MASK in map(_unless_hex, _KEY_LINE.finditer(above))
    return (_KEY_END if follows_key else _KEY_LINE).sub(_unless_hex, line)


def _unless_hex(found: re.Match[str]) -> str:
    """A checksum is in one case, and so is a rule of equals signs."""
    return found[0] if found[0] in (found[0].lower(), found[0].upper()) else MASK
