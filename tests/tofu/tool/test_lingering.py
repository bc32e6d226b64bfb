import itertools
import signal
import sys
import threading
from types import SimpleNamespace
from unittest.mock import Mock

from cloud_pilot.tofu.runner import lingering


def test_a_waiting_runner_ends_at_whichever_line_the_signal_finds_it(monkeypatch):
    """Python runs a handler between two steps of the thread that waits, whatever locks that thread holds."""
    handlers, context = {}, Mock()
    context.settings.wiring, context.settings.config.tofu.linger_seconds = None, 600
    context.jobs.waiting.return_value = None
    monkeypatch.setattr(
        lingering, "signal", SimpleNamespace(SIGTERM=signal.SIGTERM, SIGINT=0, signal=handlers.__setitem__)
    )

    def serve(signalled_at):
        lines = itertools.count()

        def trace(frame, event, _):
            is_waiting = frame.f_code.co_filename in (lingering.__file__, threading.__file__)
            if is_waiting and event == "line" and next(lines) == signalled_at:
                handlers[signal.SIGTERM]()
            return trace

        monkeypatch.setattr(lingering, "run_job", lambda *_: sys.settrace(trace) or True)
        lingering.serve(lambda: context, SimpleNamespace(workspace="web"))

    for line in range(20):
        (runner := threading.Thread(target=serve, args=(line,), daemon=True)).start()
        runner.join(30)
        assert not runner.is_alive(), line
