"""Keeps a result that is over the cap, and serves it page by page to its owner."""

import os
import re
import time
from itertools import accumulate
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.changes.cipher import Cipher
from cloud_pilot.errors import InputError, LimitError, NotFoundError, PilotError
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.stores import Stores
from cloud_pilot.tools.envelope import MAX_BYTES, Result
from cloud_pilot.tools.page_order import pages_of
from cloud_pilot.tools.splitting import join

KEEP_SECONDS = 3_600
# What can be large. The rest of a result is bounded, and all of it is on the first page.
_PAGED = ("plan", "drift", "changes", "rollback", "results", "result", "nextParams", "logs")
_HANDLE = re.compile(r"res_[0-9a-f]{24}")
_PAGING_BYTES = 1_000
_SWEEP_SECONDS = 600


class LargeResults:
    def __init__(self, stores: Stores) -> None:
        self._records = stores.records
        self._blobs = stores.blobs
        self._cipher = Cipher(stores)
        self._swept = 0.0

    def first_page(self, result: Result, size: int, owner: str) -> Result:
        head = {key: value for key, value in result.items() if key not in _PAGED}
        budget, warnings = MAX_BYTES - len(jsontext.encode(head)) - _PAGING_BYTES, head.get("warnings", [])
        try:
            pages = pages_of(_body(result), budget, has_summary="summary" in head)
        except LimitError:
            # The writes must be reported whatever the script returned.
            as_text = {**result, "result": jsontext.dumps(result.get("result"))}
            pages = pages_of(_body(as_text), budget, has_summary="summary" in head)
            warnings = [
                *warnings,
                "The result has keys too long, or nests too deeply, to be paged, so it is given as JSON text.",
            ]
        handle = f"res_{os.urandom(12).hex()}"
        lines = [self._cipher.seal(handle, page).encode() for page in pages]
        stored = {
            "v": FORMAT,
            "blob": f"results/{int(time.time()) + KEEP_SECONDS}-{handle}",
            "offsets": [0, *accumulate(map(len, lines))],
            "bytes": size,
        }
        page = _page(head.get("id", handle), handle, stored, 1, *pages[0])
        try:
            self.sweep()
            self._blobs.put(str(stored["blob"]), b"".join(lines))
            self._records.put(_group(owner), handle, stored, ttl=KEEP_SECONDS, replaces=None)
        except PilotError as error:
            lost = f"This is only the start of a result of {size} bytes, and the rest could not be kept. {error}"
            return {**head, **pages[0].value, "partial": page["partial"], "warnings": [*warnings, lost]}
        notice = f"This is page 1 of {len(pages)}: the whole result has {size} bytes."
        if "next" in head:
            notice += " Pass id and cursor to status for the next."
        return {**page, **head, "warnings": [*warnings, notice]}

    def is_handle(self, name: str) -> bool:
        return name.startswith("res_")

    def page(self, name: str, cursor: str, owner: str) -> Result:
        """`name` is the result's own handle, or the id of its change, in which case the cursor has the handle."""
        handle, _, cursor = cursor.rpartition(":")
        handle = handle or name
        record = self._records.get(_group(owner), handle) if _HANDLE.fullmatch(handle) else None
        if record:
            offsets = record.value["offsets"]
            number = int(cursor) if cursor.isdecimal() and len(cursor) < 9 else 0 if cursor else 1
            if not 1 <= number < len(offsets):
                raise InputError(f"That is not a cursor of this result, whose pages are 1 to {len(offsets) - 1}.")
            if data := self._blobs.get(record.value["blob"], offsets[number - 1], offsets[number]):
                return {
                    "status": "ok",
                    **_page(name, handle, record.value, number, *self._cipher.open(handle, data.decode())),
                }
        raise NotFoundError("You have nothing with that id. A result is kept for an hour; make the call again.")

    def whole(self, handle: str, owner: str) -> Result:
        page = self.page(handle, "", owner)
        body = _body(page)
        while "cursor" in page:
            cut_at, page = page["partial"]["cutAt"], self.page(handle, page["cursor"], owner)
            join(body, _body(page), cut_at)
        return {"status": "ok", **body}

    def open_work(self, owner: str) -> list[dict[str, Any]]:
        return [
            {"id": record.key, "state": "stored", "pages": len(record.value["offsets"]) - 1}
            for record in self._records.scan(_group(owner))
        ]

    def sweep(self) -> None:
        if (now := time.time()) - self._swept > _SWEEP_SECONDS:
            self._swept = now
            for key in self._blobs.keys("results/"):
                if key < f"results/{int(now)}":
                    self._blobs.delete(key)


def _body(result: Result) -> dict[str, Any]:
    return {key: result[key] for key in _PAGED if key in result}


def _group(owner: str) -> str:
    return f"results/{owner}"


def _page(name: str, handle: str, stored: dict[str, Any], number: int, value: dict[str, Any], cut_at: Any) -> Result:
    partial = {"page": number, "pages": len(stored["offsets"]) - 1, "totalBytes": stored["bytes"]}
    if cut_at is None:
        return {"id": name, **value, "partial": partial}
    return {
        "id": name,
        **value,
        "partial": {**partial, "cutAt": cut_at},
        "cursor": f"{number + 1}" if name == handle else f"{handle}:{number + 1}",
        "next": "Call status with this id and cursor for the next page, or ask again for less with select or a filter.",
    }
