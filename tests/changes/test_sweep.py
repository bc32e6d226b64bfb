import time

from cloud_pilot.back_end import tidy_up
from cloud_pilot.changes.model import Change, new_id
from cloud_pilot.config.load import load
from cloud_pilot.jobs.outcomes import Outcomes
from cloud_pilot.pilot import Pilot
from tests.harness.overtaking import overtake_next


def test_a_job_whose_lease_ends_while_it_is_being_swept_counts_as_lost_once(agent, monkeypatch):
    pilot, now = Pilot(load()), time.time
    pilot.parts.ledger.create(Change(new_id("job"), "queue:desk", "running", now(), now() + 60, key="a"))
    overtake_next(monkeypatch, Outcomes, "report_job", lambda: monkeypatch.setattr(time, "time", lambda: now() + 61))
    assert [tidy_up(pilot), tidy_up(pilot)] == [1, 0]
