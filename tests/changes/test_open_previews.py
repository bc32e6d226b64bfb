"""The cap on open previews costs little, and frees its places."""

from unittest.mock import Mock

import pytest

from cloud_pilot.changes.model import Change
from cloud_pilot.changes.open_previews import MOST, OpenPreviews
from cloud_pilot.errors import LimitError
from cloud_pilot.store.sqlite_records import SqliteRecords


def test_the_store_is_seldom_counted_and_every_closed_preview_frees_a_place(tmp_path):
    records, still_open = Mock(wraps=SqliteRecords(tmp_path / "records.db")), {}
    previews = OpenPreviews(records, still_open.get, 600)

    def admit(numbers):
        for number in numbers:
            change = Change(f"chg_{number:016x}", "local:ana", "previewed", number, number + 600, "")
            previews.admit(change)
            still_open[change.id] = change

    admit(range(MOST))
    with pytest.raises(LimitError):
        admit([MOST])
    for change_id in list(still_open)[-70:]:
        del still_open[change_id]
    admit(range(MOST, MOST + 70))
    with pytest.raises(LimitError):
        admit([MOST + 70])
    assert records.scan.call_count < 20
