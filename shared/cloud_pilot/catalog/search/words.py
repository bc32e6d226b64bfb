"""Cuts text into words and stems, in the same way for the index and for a query."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Za-z0-9]+")
_NAME_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_VOWELS = frozenset("aeiouy")
_IRREGULAR = {
    **{word + "s": word for word in ("az", "db", "id", "ip", "lb", "ou", "sg", "vm")},
    "https": "https",
    "setting": "setting",
    "settings": "setting",
    "indices": "index",
    "state": "state",
    "states": "state",
    "finding": "finding",
    "findings": "finding",
    "used": "use",
    "uses": "use",
}


def tokens(text: str) -> list[str]:
    """The runs of letters and digits, in their own case."""
    return _WORD.findall(text)


def words(text: str) -> list[str]:
    return tokens(text.lower())


def name_words(name: str) -> list[str]:
    """`ListWebACLs` and `list_web_acls` both give list, web, acls."""
    return [part.lower() for part in _NAME_PART.findall(name)]


@lru_cache(16384)
def stem(word: str) -> str:
    """Drops inflections only. Deeper stemming would merge words that APIs keep apart: `container`, `contain`."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    word = _singular(word)
    for ending in ("ing", "ed"):
        root = word.removesuffix(ending)
        if root != word and len(root) > 2 and not _VOWELS.isdisjoint(root) and not word.endswith("eed"):
            word = root[:-1] if root[-1] == root[-2] and root[-1] in "gmnprt" else root
            break
    if len(word) > 3 and word[-1] in "ey":
        word = word[:-1] + ("i" if word[-1] == "y" else "")
    return _singular(word)


def key(phrase: list[str]) -> str:
    """What the index files a word or a run of words under."""
    return " ".join(map(stem, phrase))


def form_key(form: str) -> str:
    """What the index files a command or a type under. `aws_cloudtrail` is not the command `aws cloudtrail`."""
    return " ".join(words(form)) if " " in form.strip() else "_".join(words(form))


def near_spellings(word: str) -> set[str]:
    """The word, and the word less each letter. Two words that are one slip apart have one of these in common."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


def slips(word: str) -> set[str]:
    """The word with an inner letter dropped, or swapped with the next."""
    inner = range(1, len(word) - 1)
    return {word[:at] + rest + word[at + 2 :] for at in inner for rest in (word[at + 1], word[at + 1] + word[at])}


def is_plural(word: str) -> bool:
    return len(word) > 3 and word[-1] == "s" and word[-2] not in "su"


def _singular(word: str) -> str:
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word
