"""What a process does when it is told to end, so that it never just dies between a change's writes."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from cloud_pilot.errors import LimitError
from cloud_pilot.pilot import Pilot


def endings() -> list[signal.Signals]:
    """Sent by a supervisor or a client that quits, and by a terminal that closes. Under nohup the last is ignored."""
    return [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN]


@contextmanager
def handling(numbers: Iterable[signal.Signals], handle: Callable[[], object]) -> Iterator[None]:
    """`handle` runs between any two steps of the main thread, so it must wait for no lock that this may hold."""
    before = {number: signal.signal(number, lambda *_: handle()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def interruptible(pilot: Pilot) -> Iterator[None]:
    """After a signal nothing more is sent, and what was done is kept and reported. A Ctrl-C after that kills."""

    def interrupt() -> None:
        # Not the others, which `timeout` and a terminal that closes send twice.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        pilot.stop(LimitError("The command was interrupted.", code="stopped"))

    with handling([signal.SIGINT, *endings()], interrupt):
        yield
