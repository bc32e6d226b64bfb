"""A write of tofu's waits for the lines that came before it, and is not sent if the journal cannot be kept."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud_pilot.errors import UnavailableError
from cloud_pilot.tofu.runner import process


def test_a_write_waits_its_turn_and_hears_of_a_failure():
    def fail():
        raise UnavailableError("The store is down.")

    inbox = process.Inbox()
    inbox.put(b"earlier")
    with ThreadPoolExecutor(1) as pool:
        write = pool.submit(inbox.after_what_was_said, fail)
        line, turn = inbox.get(timeout=10), inbox.get(timeout=10)
        assert (line, write.done()) == (b"earlier", False)
        turn()
        with pytest.raises(UnavailableError, match="store is down"):
            write.result()


def test_a_write_is_refused_if_nobody_follows_tofu(monkeypatch):
    monkeypatch.setattr(process, "STOP_SECONDS", 0.01)
    with pytest.raises(UnavailableError, match="not sent"):
        process.Inbox().after_what_was_said(lambda: None)
