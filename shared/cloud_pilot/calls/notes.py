"""An invocation answers only once, at its end. One that outlasts the edge's wait says so through the records."""

from cloud_pilot.calls.messages import ToolCall
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Records
from cloud_pilot.tools.envelope import Result

_KEEP_SECONDS = 300


def leave(records: Records, call: ToolCall, interim: Result) -> None:
    records.put(call.id, "interim", {"v": FORMAT, "answer": interim}, ttl=_KEEP_SECONDS, replaces=None)


def find(records: Records, call: ToolCall) -> Result | None:
    record = records.get(call.id, "interim")
    return record.value["answer"] if record else None
