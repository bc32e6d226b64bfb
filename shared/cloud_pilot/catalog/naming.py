"""Splits the names that vendors and people give things into words."""

import re

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


def words(name: str) -> list[str]:
    """In lower case, whatever the style: `PutWebACLs`, `put_web_acls` and `put-web-acls` give the same three."""
    return [word.lower() for word in _WORD.findall(name)]
