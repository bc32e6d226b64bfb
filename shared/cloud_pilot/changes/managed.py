"""Which resources OpenTofu workspaces manage, so that a write which goes around one is noticed."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

from cloud_pilot.changes.model import digest
from cloud_pilot.changes.views import iso
from cloud_pilot.gate.run import Run
from cloud_pilot.store.formats import FORMAT, without_format
from cloud_pilot.store.ports import Records

_NAMING = re.compile(r"(id|arn|name|url|identifier|bucket|resource|cluster|service)s?$", re.IGNORECASE)
_MOST_NAMES = 50
_TOUCHED_SECONDS = 90 * 86_400


class Managed:
    def __init__(self, records: Records) -> None:
        self._records = records

    def index(self, workspace: str, accounts: Iterable[str], before: Mapping[str, str], now: Mapping[str, str]) -> None:
        """`before` and `now` give each identifier's address."""
        changed = [name for name in {*before, *now} if before.get(name) != now.get(name)]

        def update(group: str) -> None:
            name = names[group]
            self._records.delete(group, f"in/{workspace}")
            if name in now:
                value = {"v": FORMAT, "workspace": workspace, "address": now[name]}
                self._records.put(group, f"in/{workspace}", value, ttl=None, replaces=None, durable=False)

        names = {_group(account, name): name for account in accounts for name in changed}
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(update, names))

    def warn(self, views: Iterable[Mapping[str, Any]], run: Run) -> None:
        """Of each previewed or real write that names a managed resource. A real one is kept for the drift report."""
        for view in views:
            names = chain(_names(view.get("resource"), "resource"), _names(view["params"], ""))
            for name in dict.fromkeys(islice(names, _MOST_NAMES)):
                for record in self._records.scan(group := _group(view["account"], name), prefix="in/"):
                    workspace, address = record.value["workspace"], record.value["address"]
                    run.warn(
                        f"{view['service']}:{view['operation']} names {address}, which the tofu workspace {workspace} "
                        "manages. If it changes that, the next apply will put it back: edit the workspace instead.",
                        kind=f"managed by {workspace}",
                    )
                    if view.get("outcome") in ("ok", "unknown"):
                        self._note_write(group, view, run)

    def last_write(self, account: str, name: str) -> dict[str, Any] | None:
        writes = self._records.scan(_group(account, name), prefix="write/")
        return without_format(writes[-1].value) if writes else None

    def _note_write(self, group: str, view: Mapping[str, Any], run: Run) -> None:
        now = time.time()
        facts = {"who": run.caller, "time": iso(now), "operation": f"{view['service']}:{view['operation']}"}
        value = {"v": FORMAT, **facts, "change": run.tags.get("change")}
        self._records.put(group, f"write/{now:017.6f}", value, ttl=_TOUCHED_SECONDS, replaces=None, durable=False)


def _group(account: str, name: str) -> str:
    """Azure's ids are the same in any case."""
    lowered = name.lower()
    return f"managed/{digest([account, lowered if lowered.startswith('/subscriptions/') else name])}"


def _names(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for inner, item in value.items():
            if not inner.lower().startswith(("tag", "filter")):
                yield from _names(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _names(item, key)
    elif isinstance(value, str) and _NAMING.search(key):
        yield value
