"""Whether the name of a field, variable or label says that its value is a secret, in any cloud."""

from functools import cache, lru_cache

from cloud_pilot.catalog.naming import words
from cloud_pilot.data_files import toml_beside

# Only the end of a name decides, so a long one costs no more than a short one.
_TAIL = 80


@cache
def _vocabulary() -> dict[str, tuple[str, ...]]:
    data = toml_beside(__file__)
    return {name: tuple(text.split()) for name, text in data.items()}


def is_secret_name(name: str) -> bool:
    """True of `DB_PASSWORD` and `clientSecret`; false of `SecretArn`, `PasswordLastUsed` and `NextToken`."""
    return _is_secret(name[-_TAIL:])


def is_paging_name(name: str) -> bool:
    return "".join(words(name[-_TAIL:])).endswith(_vocabulary()["paging"])


@lru_cache(8192)
def _is_secret(name: str) -> bool:
    known = _vocabulary()
    parts = words(name)
    while parts:
        joined = "".join(parts)
        if joined.endswith(known["plain"] + known["paging"]):
            return False
        if joined.endswith(known["endings"]) or parts[-1] in known["last_words"]:
            return parts[0] not in known["switches"]
        last = parts.pop()
        if last not in known["forms"] and not last.isdigit():
            break
    return False
