from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.sandbox.script import Sandbox


class FakeHost:
    """Records each call, and answers with what `reply` gives: at once, or from a thread if `threads` is set."""

    def __init__(self):
        self.calls = []
        self.reply = lambda argument: argument
        self.threads = 0
        self.executor = None

    def __call__(self, method, argument):
        self.calls.append((method, argument))
        if self.threads:
            self.executor = self.executor or ThreadPoolExecutor(self.threads)
            return self.executor.submit(self.reply, argument)
        answer = self.reply(argument)
        if isinstance(answer, Future):
            return answer
        future = Future()
        future.set_result(answer)
        return future

    @property
    def arguments(self):
        return [argument for _, argument in self.calls]


@pytest.fixture(scope="session")
def engine_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("engine")


@pytest.fixture(scope="session")
def sandbox(engine_cache):
    sandbox = Sandbox(engine_cache, memory_bytes=64 * 2**20)
    sandbox.run("", None, Deadline(60))
    return sandbox


@pytest.fixture
def host():
    host = FakeHost()
    yield host
    if host.executor:
        host.executor.shutdown()


@pytest.fixture
def run(sandbox, host):
    return lambda code, seconds=60: sandbox.run(code, host, Deadline(seconds))


@pytest.fixture
def value(run):
    """The result of a script that has to succeed without a warning."""

    def value(code):
        outcome = run(code)
        assert (outcome.error, outcome.warnings) == (None, [])
        return outcome.result

    return value
