"""What stands behind `sdk` in a script."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from cloud_pilot.changes.model import digest
from cloud_pilot.config.model import LONGEST_SECONDS
from cloud_pilot.errors import CloudError, LimitError, PilotError
from cloud_pilot.gate import waiting
from cloud_pilot.gate.cloud_choice import with_provider
from cloud_pilot.gate.gate import Gate, asked
from cloud_pilot.gate.request import Answer, Request, Turn
from cloud_pilot.gate.run import Run
from cloud_pilot.parsing import parse
from cloud_pilot.tools.fan_out import Each, Failure, FanOut, around_data
from cloud_pilot.tools.lanes import Lanes

if TYPE_CHECKING:
    from cloud_pilot.changes.safeguard import Safeguard

CALLS_AT_ONCE = 64
_SECONDS_FOR_STRAGGLERS = 6
_SECONDS_FOR_EARLIER = 60


@dataclass(frozen=True)
class Wait(Request):
    action: str = field(metadata={"also": ["waiter", "until", "operation"]})
    timeout_ms: float = LONGEST_SECONDS * 1000


class ScriptSdk:
    """The sandbox's host for one script. `defaults` has the provider, account and region that the tool was given."""

    def __init__(
        self, gate: Gate, safeguard: "Safeguard | None", run: Run, defaults: Request, threads: Executor, max_calls: int
    ) -> None:
        self._gate = gate
        self._safeguard = safeguard
        self._run = run
        self._defaults = defaults
        self._max_calls = max_calls
        self._count = 0
        self._orders = itertools.count(1)
        self._unfinished: dict[int, Future[Any]] = {}
        self._seen: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._calls = Lanes(threads, CALLS_AT_ONCE)
        # A wait or a fan-out holds its lane while its own calls run, so they cannot share lanes with those.
        self._waits = Lanes(threads, CALLS_AT_ONCE)

    def __call__(self, method: str, argument: Any) -> Future[Any]:
        self._spend(1)
        order = next(self._orders)
        turn = self._turn(order, method, argument) if self._safeguard else Turn(order)
        if method == "wait":
            return self._waits.submit(partial(self._settle, Wait, argument, partial(self._wait, turn)))
        if method == "each":
            future = self._waits.submit(partial(self._each, argument, turn))
        else:
            future = self._calls.submit(partial(self._settle, Request, argument, partial(self._call, turn)), order)
        if self._safeguard:
            self._unfinished[turn.order] = future
            future.add_done_callback(lambda _: self._unfinished.pop(turn.order))
        return future

    def _turn(self, order: int, method: str, argument: Any) -> Turn:
        """Counted on the script's own thread, since the threads that make the calls start in any order."""
        self._seen[key := digest([method, argument])] += 1

        def await_earlier() -> None:
            unfinished = self._unfinished.copy()
            earlier = [unfinished[place] for place in itertools.takewhile(order.__gt__, unfinished)]
            futures.wait(earlier, min(self._run.deadline.remaining(), _SECONDS_FOR_EARLIER))

        return Turn(order, self._seen[key] - 1, await_earlier)

    def close(self) -> None:
        """Nothing more is sent. A write that is on its way is waited for, so that its outcome can be reported."""
        self._run.deadline.stop(LimitError("The script had ended, so this call was not sent.", code="stopped"))
        if self._safeguard:
            self._calls.wait_until_idle(self._run.deadline.until_end() + _SECONDS_FOR_STRAGGLERS)

    def _spend(self, calls: int) -> None:
        with self._lock:
            self._count += calls
            if self._count > self._max_calls:
                error = LimitError(
                    f"The script asked for more than {self._max_calls} calls. Filter in the request, or split it up.",
                    code="call_limit",
                )
                self._run.deadline.stop(error)
                raise error

    def _parse(self, cls: type[Any], argument: Any) -> Any:
        request, defaults = parse(cls, argument), self._defaults
        if not (defaults.provider or defaults.account):
            request = with_provider(request, self._gate.accounts, self._gate.library, self._run)
        if request.provider not in (None, defaults.provider or request.provider):
            return request
        return replace(
            request,
            provider=request.provider or (None if request.account else defaults.provider),
            account=request.account or defaults.account,
            region=request.region or defaults.region,
        )

    def _call(self, turn: Turn, request: Request) -> Answer:
        return self._safeguard.call(request, turn) if self._safeguard else self._gate.call(request, self._run)

    def _wait(self, turn: Turn, request: Wait) -> Answer:
        seconds = request.timeout_ms / 1000
        if self._safeguard:
            return self._safeguard.wait(request, seconds, turn)
        return waiting.wait(self._gate, request, self._run, seconds)

    def _settle(self, cls: type[Request], argument: Any, act: Callable[[Any], Answer]) -> dict[str, Any]:
        request = None
        try:
            request = self._parse(cls, argument)
            answer = act(request)
        except PilotError as error:
            self._note(Failure(request, error, unrecorded=request is None or error.code == "unknown_waiter"))
            metadata = {}
            if isinstance(error, CloudError) and error.status:
                metadata = {"httpStatus": error.status, "requestId": error.request_id}
            return {"success": False, "data": None, "error": error.as_json(), "metadata": metadata}
        return {"success": True, "data": answer.data, **around_data(answer)}

    def _each(self, argument: Any, turn: Turn) -> dict[str, Any]:
        outcomes: Iterable[dict[str, Any] | Failure]
        try:
            each = self._parse(Each, argument)
        except PilotError as error:
            outcomes = [Failure(None, error)]
        else:
            may_write = bool(self._safeguard)
            fan_out = FanOut(self._gate, self._run, self._calls, turn, self._call, self._spend, may_write=may_write)
            outcomes = fan_out.outcomes(each)
        results, failed = [], []
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                self._note(outcome)
                failed.append(outcome.as_json())
            else:
                results.append(outcome)
        return {"results": results, "failed": failed}

    def _note(self, failure: Failure) -> None:
        """The caller hears of each failure even if the script ignores it."""
        request, error, unrecorded = failure
        if unrecorded:
            self._gate.refuse(asked(request) if request else {}, self._run, error)
        what = f"{request.service}:{request.action}"[:150] if request else "An sdk call"
        where = "/".join(filter(None, (request.account, request.region))) if request else ""
        text = f"{what}{f' in {where}' if where else ''} failed with {error.code}: {error.message}"
        kind = error.code if error.code == "credentials" else f"{what} {error.code}"
        self._run.warn(text, kind=kind, quotes_data=True)
