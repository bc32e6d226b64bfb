"""A server of its own for each large measure, and what its work costs."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from bench.clients import Connection, Stdio
from bench.rig import Figure, Rig
from tests.harness.processes import free_port, listening

# Work that grows with the square of the size gives up to 10.
LINEAR = 1.5


@contextmanager
def apart(rig: Rig, *, delay: float = 0, **config: Any) -> Iterator[Rig]:
    """A rig with an empty home that holds `config`, and the cheap cloud in moto's place."""
    port, home = free_port(), Path(mkdtemp(dir=rig.home))
    with listening([sys.executable, "-m", "bench.large.cloud", str(port), str(delay)], port):
        own = replace(rig, home=home, moto=f"http://127.0.0.1:{port}")
        own.config("config", specs={"cacheDir": str(rig.home / "cache")}, **config)
        yield own


def cpu_seconds(pid: int) -> float:
    # Linux's id for the CPU clock of another process.
    return time.clock_gettime(~pid << 3 | 2)


class Costs:
    """CPU seconds of each step at each size."""

    def __init__(self) -> None:
        self.seconds: dict[str, dict[int, float]] = {}

    @contextmanager
    def of(self, step: str, size: int, clock: Callable[[], float] | Stdio) -> Iterator[None]:
        """A step that is repeated counts with its cheapest run, which leaves out imports and other first costs."""
        read = partial(cpu_seconds, clock.pid) if isinstance(clock, Stdio) else clock
        before = read()
        yield
        taken, by_size = read() - before, self.seconds.setdefault(step, {})
        by_size[size] = min(taken, by_size.get(size, taken))

    def figures(self, what: str, *, each: bool = True) -> Iterator[Figure]:
        """The largest size against the next, for `each` item or else as a whole."""
        for step, by_size in self.seconds.items():
            (small, little), (large, much) = sorted(by_size.items())[-2:]
            growth, detail = much / little * (small / large if each else 1), f"{much:.3f} s of CPU in all"
            yield Figure(f"{large:,} {what}: {step}", growth, f"x {small:,}'s", detail, at_most=LINEAR)


def pages(server: Connection, first: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    page = first
    yield page
    while "cursor" in page:
        yield (page := server.call("status", id=page["id"], cursor=page["cursor"]))


def expect(found: object, wanted: object) -> None:
    """A wrong answer is never timed as a right one."""
    if found != wanted:
        raise RuntimeError(f"Expected {str(wanted)[:500]}, and got {str(found)[:1500]}")
