import time
from concurrent.futures import ThreadPoolExecutor

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError


def test_a_stop_wakes_every_thread_that_pauses_however_often_it_comes():
    deadline, reason = Deadline(120), PilotError("Enough.")
    with ThreadPoolExecutor(4) as threads:
        pauses = [threads.submit(deadline.sleep, 60) for _ in range(4)]
        time.sleep(0.05)
        for _ in range(3):
            deadline.stop(reason)
        assert [each.exception(30) for each in pauses] == [reason] * 4
