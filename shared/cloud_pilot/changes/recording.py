"""The reads that a run made before its first write, kept so that the real run picks the same targets."""

import json
import threading
from collections.abc import Callable

from cloud_pilot import jsontext
from cloud_pilot.changes.model import key_of
from cloud_pilot.errors import CloudError, LimitError
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.request import Answer

MAX_BYTES = 64 * 2**20


class Recording:
    def __init__(self, reads: dict[str, list[str]]) -> None:
        self._reads = reads
        self._bytes = 0
        self._lock = threading.Lock()

    def keep(self, admitted: Admitted, read: Callable[[], Answer]) -> Answer:
        try:
            answer = read()
        except CloudError as error:
            self._add(admitted, {"error": [error.message, error.code, error.status]})
            raise
        self._add(admitted, {"data": answer.data, "metadata": answer.metadata})
        return answer

    def replay(self, admitted: Admitted) -> Answer | None:
        """What this read gave in the preview, if it was made before the first write."""
        with self._lock:
            kept = self._reads.get(_key(admitted))
            text = kept.pop(0) if kept else None
        if text is None:
            return None
        answer = json.loads(text)
        if "error" in answer:
            message, code, status = answer["error"]
            raise CloudError(message, code=code, status=status)
        return Answer(**answer)

    def frozen(self) -> dict[str, list[str]]:
        if self._bytes > MAX_BYTES:
            raise LimitError(
                f"The script read more than {MAX_BYTES >> 20} MB before its first write, too much to keep for the "
                "real run. Filter in the requests, or find the targets with query and name them in the script."
            )
        return self._reads

    def _add(self, admitted: Admitted, answer: object) -> None:
        text = jsontext.dumps(answer)
        with self._lock:
            self._bytes += len(text)
            if self._bytes <= MAX_BYTES:
                self._reads.setdefault(_key(admitted), []).append(text)


def _key(admitted: Admitted) -> str:
    return f"{key_of(admitted)}/{admitted.turn.occurrence}"
