"""Finds operations that mean what a query does in other words, by adding up a stored vector for each word."""

import math
import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from heapq import nlargest
from pathlib import Path

_WORD_VECTORS = Path(__file__).parent / "data" / "word_vectors.db"
_LENGTH = 127
_NEAREST = 50


def vector_of(words: Iterable[str]) -> list[int]:
    """Of length 127, so that each value fits a byte. Empty if no word has a vector."""
    total = [*map(sum, zip(*filter(None, map(_word_vector, words)), strict=True))]
    length = math.hypot(*total)
    return [round(_LENGTH * value / length) for value in total] if length else []


def pack_vectors(vectors: Iterable[Sequence[int]]) -> bytes:
    """One byte a value, dimension after dimension."""
    return b"".join(bytes(value + 128 for value in column) for column in zip(*vectors, strict=True))


class Vectors:
    """The vectors of a catalog's well-used operations."""

    def __init__(self, ids: Sequence[int], packed: bytes) -> None:
        self._ids = ids
        self._packed = packed

    def nearest(self, words: Iterable[str]) -> dict[int, float]:
        """By id, nearest first, with their cosines."""
        if not self._ids or not (vector := vector_of(words)):
            return {}
        by_factor: dict[int, int] = {}
        for factor, column in zip(vector, self._columns, strict=True):
            by_factor[factor] = by_factor.get(factor, 0) + column
        # Each product starts at 2**24, so that a negative one borrows nothing from its neighbour.
        start = int.from_bytes(b"\0\0\0\1" * len(self._ids), "little")
        total = sum((factor * column for factor, column in by_factor.items()), start)
        products = array("I", total.to_bytes(4 * len(self._ids), "little"))
        best = nlargest(_NEAREST, range(len(products)), key=products.__getitem__)
        zero = 2**24 + 128 * sum(vector)
        return {self._ids[at]: (products[at] - zero) / _LENGTH**2 for at in best}

    @cached_property
    def _columns(self) -> list[int]:
        """Each dimension as one integer with 32 bits for each operation, so that one multiplication serves all."""
        count = len(self._ids)
        wide, columns = bytearray(4 * count), []
        for at in range(0, len(self._packed), count):
            wide[::4] = self._packed[at : at + count]
            columns.append(int.from_bytes(wide, "little"))
        return columns


@lru_cache(8192)
def _word_vector(word: str) -> Sequence[int]:
    rows = _table().execute("SELECT vector FROM words WHERE word = ?", (word,)).fetchall()
    return array("b", rows[0][0]) if rows else ()


@cache
def _table() -> sqlite3.Connection:
    # Threads may share the connection, but not a cached statement.
    uri = f"{_WORD_VECTORS.as_uri()}?immutable=1"
    return sqlite3.connect(uri, uri=True, check_same_thread=False, cached_statements=0)
