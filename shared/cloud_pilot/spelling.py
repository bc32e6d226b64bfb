"""Matches names as people type them, and suggests the right one for a wrong one."""

import re
from collections.abc import Iterable

_SEPARATORS = str.maketrans("", "", "-_ ")
_LONGEST_NAME = 120


def fold(name: str) -> str:
    """The form in which `describe-vpcs`, `describe_vpcs` and `DescribeVpcs` are equal."""
    return name.lower().translate(_SEPARATORS)


def nearest(wrong: str, names: Iterable[str], count: int = 1) -> list[str]:
    from difflib import get_close_matches

    folded = {fold(name): name for name in names}
    return [folded[match] for match in get_close_matches(fold(wrong[:_LONGEST_NAME]), folded, count, cutoff=0.6)]


def did_you_mean(wrong: str, names: Iterable[str], count: int = 1) -> str:
    """A sentence to append to an error, with its leading space, or nothing if no name is close."""
    close = nearest(wrong, names, count)
    return f" Did you mean {' or '.join(close)}?" if close else ""


def as_key(text: str) -> str:
    """A key, fit to repeat. Without a space after its colon, YAML takes `token:VALUE` for one key."""
    name = re.split("[:=]", text[:_LONGEST_NAME])[0]
    return text if name == text else f"{text[: len(name) + 1]}..."


def quoted(value: object) -> str:
    """A caller's word, short enough to repeat in a message."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "...")
