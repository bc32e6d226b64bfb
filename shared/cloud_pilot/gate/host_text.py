"""What a host's files and logs hold, as text that may be shown."""

import re

from cloud_pilot.gate.masking import MASK, mask_text

_KEY_LINE = re.compile(r"(?<![\w+/=-])(?:[A-Za-z0-9+/=]{64}|[A-Za-z0-9+/=]{70}|[A-Za-z0-9+/=]{76})(?=\s*+$)")


def text_of(content: bytes) -> str | None:
    """None for binary content. A byte that is not UTF-8 is written out, so that one cannot hide a whole script."""
    return None if b"\0" in content else content.decode(errors="backslashreplace")


def mask_line(line: str) -> str:
    """A log's lines are picked one by one, so those of a private key have to be known without its BEGIN line."""
    return _KEY_LINE.sub(_unless_hex, mask_text(line))


def _unless_hex(found: re.Match[str]) -> str:
    """A checksum is in one case, and so is a rule of equals signs."""
    return found[0] if found[0] in (found[0].lower(), found[0].upper()) else MASK
