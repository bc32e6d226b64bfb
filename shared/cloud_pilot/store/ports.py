"""The two ports through which everything durable is kept."""

from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Record:
    key: str
    value: dict[str, Any]
    version: str
    """Changes with every write, and is never used again."""


class Records(Protocol):
    """JSON values in named groups, with conditional writes. An expired record is as if it had never been.

    Reading a value whose `v` is above `formats.FORMAT` raises.
    """

    def get(self, group: str, key: str) -> Record | None: ...

    def put(
        self,
        group: str,
        key: str,
        value: dict[str, Any],
        *,
        ttl: float | None,
        replaces: str | None,
        durable: bool = True,
    ) -> Record | None:
        """Writes only if the record's version is `replaces`, or if there is none and `replaces` is None.

        Returns None if that does not hold. Of any number of racing writers, exactly one succeeds.
        A write survives a killed process and, if `durable`, a power cut, as do then all writes before it.
        After an UnavailableError the write may or may not have happened.
        """

    def delete(self, group: str, key: str) -> None: ...

    def scan(self, group: str, *, prefix: str = "", limit: int | None = None, after: str = "") -> list[Record]:
        """The first records of the group whose keys start with `prefix` and sort after `after`, in key order."""

    def sweep(self) -> None:
        """Frees the space that expired records still take."""


class Blobs(Protocol):
    """Large values under keys like `results/abc`. A value is seen whole or not at all."""

    def put(self, key: str, data: bytes) -> None: ...

    def get(self, key: str, start: int = 0, end: int | None = None) -> bytes | None:
        """The bytes from `start` up to, and not including, `end`."""

    def delete(self, key: str) -> None: ...

    def keys(self, prefix: str) -> list[str]:
        """The keys under a prefix that ends with a slash, in order."""
