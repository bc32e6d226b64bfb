"""Wires the parts together, and answers a tool call. Every interface goes through `Pilot.call`."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cloud_pilot import jsontext
from cloud_pilot.audit.log import open_audit
from cloud_pilot.catalog.library import Library, Progress
from cloud_pilot.catalog.readers import has_reader
from cloud_pilot.config.load import Settings
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import InputError, PilotError
from cloud_pilot.gate.policy import policy_of
from cloud_pilot.gate.run import Run
from cloud_pilot.store.stores import open_stores
from cloud_pilot.tools.arguments import Execute, Query, Search, Status
from cloud_pilot.tools.envelope import MAX_BYTES, Result, failure
from cloud_pilot.tools.search import Searching

if TYPE_CHECKING:
    from cloud_pilot.gate.gate import Gate
    from cloud_pilot.sandbox.script import Sandbox
    from cloud_pilot.tools.execution import Execution
    from cloud_pilot.tools.large_results import LargeResults

ANSWER_SECONDS = 25.0
# The rest is for stopping, and for storing a large result.
WORK_SECONDS = 23.0

T = TypeVar("T")


class _Lazy(Generic[T]):
    """Made once, on first use, so that a search does not pay for importing what only a call needs."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._made: T | None = None

    def __call__(self) -> T:
        with self._lock:
            if self._made is None:
                self._made = self._make()
            return self._made


class Pilot:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.config = config = settings.config
        self.library = Library(settings.cache_dir)
        self._audit = open_audit(settings, _Lazy(lambda: open_stores(settings)))
        self._searching = Searching(self.library, config.providers, self._audit)
        self._gate = _Lazy(self._make_gate)
        self._sandbox = _Lazy(self._make_sandbox)
        self._execution = _Lazy(self._make_execution)
        self._large = _Lazy(self._make_large_results)

    def deadline_for(self, arguments: object) -> Deadline:
        is_script = isinstance(arguments, Query) and arguments.code
        return Deadline(min(self.config.sandbox.timeout_ms / 1000, WORK_SECONDS) if is_script else WORK_SECONDS)

    def check_policies(self, deadline: Deadline | None, progress: Progress | None = None) -> None:
        """Raises if a policy does not load. With no deadline, one whose catalog is not built yet is skipped."""
        for account in self.config.providers:
            if has_reader(account.type):
                library = self.library
                catalog = library.get(account.type, deadline, progress) if deadline else library.ready(account.type)
                if catalog:
                    policy_of(account, catalog)

    def call(
        self, arguments: Any, caller: str, deadline: Deadline, progress: Progress | None = None, *, whole: bool = False
    ) -> Result:
        """Answers whatever the caller did wrong. Unless `whole`, a result over `MAX_BYTES` is stored and paged."""
        try:
            if isinstance(arguments, Status) and arguments.id:
                large = self._large()
                return (
                    large.whole(arguments.id, caller) if whole else large.page(arguments.id, arguments.cursor, caller)
                )
            result = self._dispatch(arguments, caller, deadline, progress)
            size = 0 if whole else len(jsontext.encode(result))
            return result if size <= MAX_BYTES else self._large().first_page(result, size, caller)
        except PilotError as error:
            return failure(error)

    def _dispatch(self, arguments: Any, caller: str, deadline: Deadline, progress: Progress | None) -> Result:
        if isinstance(arguments, Search):
            return self._searching.run(arguments, caller, deadline, progress)
        self.check_policies(deadline, progress)
        run = Run(caller, deadline, read_only=not isinstance(arguments, Execute))
        if isinstance(arguments, Query):
            return self._execution().run(arguments, run)
        if arguments.cursor:
            raise InputError("cursor needs the id that came with it.")
        from cloud_pilot.tools.overview import overview

        found = {**overview(self._gate(), run), "openWork": self._large().open_work(caller)}
        return {"status": "ok", "result": found, **({"warnings": run.warnings()} if run.warnings() else {})}

    def _make_gate(self) -> "Gate":
        from cloud_pilot.gate.accounts import Accounts
        from cloud_pilot.gate.gate import Gate

        return Gate(Accounts(self.config.providers), self.library, self._audit)

    def _make_sandbox(self) -> "Sandbox":
        from cloud_pilot.sandbox.script import Sandbox

        return Sandbox(self.settings.cache_dir, memory_bytes=self.config.sandbox.memory_limit_mb << 20)

    def _make_execution(self) -> "Execution":
        from cloud_pilot.tools.execution import Execution

        return Execution(self._gate(), self._sandbox, self._audit, self.config.sandbox)

    def _make_large_results(self) -> "LargeResults":
        from cloud_pilot.store.folder_blobs import FolderBlobs
        from cloud_pilot.store.sqlite_records import SqliteRecords
        from cloud_pilot.tools.large_results import LargeResults

        home = self.settings.home
        return LargeResults(SqliteRecords(home / "records.sqlite"), FolderBlobs(home / "blobs"))
