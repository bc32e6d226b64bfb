"""The servers under measurement, and how things are timed."""

import json
import os
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.clients import Http, Stdio, over_stdio
from tests.harness.processes import CLOUD_PILOT, ROOT, free_port, isolate_environment, listening, moto_server
from tests.harness.wire import Wire, json_reply


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    detail: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self) -> bool:
        return self.value > (self.at_most or self.value) or self.value < (self.at_least or self.value)


@dataclass(frozen=True)
class Rig:
    moto: str
    home: Path
    empty_list: str
    """Answers `[]`, for the list of read-only operations that the awslabs server fetches as it starts."""

    def env(self, endpoint: str = "") -> dict[str, str]:
        return {
            **os.environ,
            "HOME": str(self.home),
            "CLOUD_PILOT_HOME": str(self.home),
            "AWS_ENDPOINT_URL": endpoint or self.moto,
            "AWS_REGION": "us-east-1",
            "AWS_API_MCP_TELEMETRY": "false",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }

    def config(self, name: str, **document: Any) -> list[str]:
        path = self.home / f"{name}.yaml"
        path.write_text(json.dumps(document))
        return ["--config", str(path)]

    def ours(self, endpoint: str = "", *options: str) -> AbstractContextManager[Stdio]:
        return over_stdio([CLOUD_PILOT, "serve", "--stdio", *options], self.env(endpoint))

    def peer(self, endpoint: str = "") -> AbstractContextManager[Stdio]:
        python = ROOT / ".tools" / "peer" / "bin" / "python"
        return over_stdio([python, ROOT / "bench" / "awslabs_server.py", self.empty_list], self.env(endpoint))

    @contextmanager
    def ours_over_http(self, endpoint: str = "") -> Iterator[Http]:
        port = free_port()
        config = self.config("http", http={"port": port, "rateLimitPerMinute": 10**7})
        command = [CLOUD_PILOT, "serve", "--http", *config]
        with listening(command, port, env=self.env(endpoint), stderr=subprocess.DEVNULL):
            yield Http(port)

    @contextmanager
    def distant_cloud(self, seconds: float) -> Iterator[str]:
        port = free_port()
        with listening([sys.executable, "-m", "bench.distant_cloud", self.moto, str(port), str(seconds)], port):
            yield f"http://127.0.0.1:{port}"

    @contextmanager
    def quick_cloud(self) -> Iterator[str]:
        port = free_port()
        with listening([sys.executable, "-m", "bench.quick_cloud", str(port)], port):
            yield f"http://127.0.0.1:{port}"

    def empty_the_cloud(self) -> None:
        urllib.request.urlopen(urllib.request.Request(f"{self.moto}/moto-api/reset", method="POST")).close()

    def command(self, *arguments: str) -> None:
        env = {**self.env(), "CLOUD_PILOT_UNATTENDED": "1"}
        subprocess.run([CLOUD_PILOT, *arguments], env=env, check=True, capture_output=True)


@contextmanager
def rig() -> Iterator[Rig]:
    isolate_environment()
    # An installed package has its bytecode, so a checkout must be allowed to keep it too.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with ExitStack() as stack:
        moto = stack.enter_context(moto_server())
        wire = Wire(moto)
        stack.callback(wire.close)
        wire.intercept = lambda sent: json_reply([])
        yield Rig(moto, Path(stack.enter_context(TemporaryDirectory())), wire.url)


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def medians(rounds: int, burst: int = 1, **contenders: Callable[[], object]) -> dict[str, float]:
    """Median milliseconds. The contenders take turns after a warm-up, so a noisy moment falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for action in contenders.values():
        action()
    for _ in range(rounds):
        for name, action in contenders.items():
            times[name] += [milliseconds(action) for _ in range(burst)]
    return {name: statistics.median(taken) for name, taken in times.items()}
