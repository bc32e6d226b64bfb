"""What a process does when it is told to end, so that it never just dies between a change's writes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from cloud_pilot.errors import LimitError
from cloud_pilot.pilot import Pilot


def endings() -> list[signal.Signals]:
    """Sent by a supervisor or a client that quits, and by a terminal that closes. Under nohup the last is ignored."""
    return [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN]


@contextmanager
def interruptible(pilot: Pilot) -> Iterator[None]:
    """After the first signal nothing more is sent, and what was done is kept and reported. A second one kills."""
    numbers = [signal.SIGINT, *endings()]

    def interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        pilot.stop(LimitError("The command was interrupted.", code="stopped"))

    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
