"""The layout of the search index in a catalog file, and the reading of it."""

import json
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.search.language import Language
from cloud_pilot.catalog.search.meaning import Vectors

SCHEMA = (
    "CREATE TABLE search_settings (language TEXT, priors BLOB, verb_groups BLOB, destructive BLOB, families BLOB)",
    "CREATE TABLE search_terms (key TEXT PRIMARY KEY, weight REAL, kind TEXT, meanings TEXT, ids BLOB, strengths BLOB)",
    "CREATE TABLE search_vectors (ids TEXT, vectors BLOB)",
    "CREATE TABLE search_titles (id INTEGER PRIMARY KEY, titles TEXT)",
    "CREATE TABLE search_spellings (near TEXT, word TEXT, use INTEGER, PRIMARY KEY (near, word)) WITHOUT ROWID",
    "CREATE TABLE search_commands (form TEXT PRIMARY KEY, ids TEXT) WITHOUT ROWID",
)
_ID_TYPES = {2: "H", 4: "I"}

# The strength of a term that is the name of an operation's service, in its own name, or in one of its task phrases.
SERVICE = 110
NAME = 88
TASK = 72

# The kinds of term that can stand alone as a topic: a service or a part of one, and what a well-used operation acts on.
PRODUCT = "product"
THING = "thing"
# Another cloud's name for one of those.
BORROWED = "borrowed"

Title = tuple[str, Mapping[str, int]]
"""A way to say what an operation does: a verb, and terms that each have a percentage of the whole."""


class Term(NamedTuple):
    """A word or a phrase, with its synonyms already merged in."""

    key: str
    weight: float
    """Greater for a rarer term."""
    kind: str
    meanings: Mapping[str, float]
    """The terms of a title that it stands for, each from 0 to 1."""
    ids: Sequence[int]
    """The operations that it speaks for, in ascending order."""
    strengths: bytes


class Settings(NamedTuple):
    language: Language
    vectors: Vectors
    priors: bytes
    """By operation id."""
    verb_groups: bytes
    """By operation id, a place in `language.groups`."""
    destructive: bytes
    """By operation id, whether that is its access class."""
    families: Sequence[int]
    """By operation id, a number that it shares with its variants alone."""


def pack_ids(ids: Sequence[int]) -> bytes:
    """They are in ascending order, and take two bytes each if the last allows it."""
    return array(_ID_TYPES[2 if ids[-1] < 2**16 else 4], ids).tobytes()


def pack_meanings(key: str, meanings: Mapping[str, float]) -> str:
    """Most terms mean only themselves and their parts, so only the parts are kept."""
    if key in meanings and min(meanings.values()) == 1:
        return " ".join(term for term in meanings if term != key)
    return json.dumps(meanings, separators=(",", ":"))


def _meanings(key: str, packed: str) -> Mapping[str, float]:
    return json.loads(packed) if packed.startswith("{") else dict.fromkeys([key, *packed.split()], 1)


def read_settings(catalog: Catalog) -> Settings:
    language, priors, verb_groups, destructive, families = catalog.rows("SELECT * FROM search_settings")[0]
    ids, vectors = catalog.rows("SELECT * FROM search_vectors")[0]
    by_id = priors, verb_groups, destructive, array("I", families)
    return Settings(Language(**json.loads(language)), Vectors(json.loads(ids), vectors), *by_id)


def read_terms(catalog: Catalog, keys: Collection[str]) -> dict[str, Term]:
    return {
        key: Term(
            key, weight, kind, _meanings(key, meanings), array(_ID_TYPES[len(ids) // len(strengths)], ids), strengths
        )
        for key, weight, kind, meanings, ids, strengths in _among(catalog, "* FROM search_terms WHERE key", keys)
    }


def read_known(catalog: Catalog, keys: Collection[str]) -> set[str]:
    return {key for (key,) in _among(catalog, "key FROM search_terms WHERE key", keys)}


def read_titles(catalog: Catalog, ids: Collection[int]) -> Iterable[tuple[int, Sequence[Title]]]:
    rows = _among(catalog, "* FROM search_titles WHERE id", ids)
    return zip((row[0] for row in rows), json.loads(f"[{','.join(row[1] for row in rows)}]"), strict=True)


def read_spellings(catalog: Catalog, near: Collection[str]) -> dict[str, int]:
    return dict(_among(catalog, "word, use FROM search_spellings WHERE near", near))


def read_commands(catalog: Catalog, forms: Collection[str]) -> dict[str, list[int]]:
    return {form: json.loads(ids) for form, ids in _among(catalog, "* FROM search_commands WHERE form", forms)}


def read_named(catalog: Catalog, names: Collection[str]) -> list[tuple[int, str]]:
    """The operations with any of these folded names, each with its service."""
    return _among(catalog, "id, service FROM operations WHERE key", names)


def read_span(catalog: Catalog, service: str) -> range:
    """The ids of a service's operations."""
    first, last = catalog.rows("SELECT min(id), max(id) FROM operations WHERE service = ?", service)[0]
    return range(first, last + 1) if first else range(0)


def _among(catalog: Catalog, selection: str, values: Collection[Any]) -> list[Any]:
    return catalog.rows(f"SELECT {selection} IN ({','.join('?' * len(values))})", *values)
