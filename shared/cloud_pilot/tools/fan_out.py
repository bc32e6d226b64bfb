"""`sdk.each`: one call in many accounts and regions, each of which ends as a result or as a failure."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cloud_pilot import jsontext
from cloud_pilot.errors import InputError, LimitError, PilotError
from cloud_pilot.gate import targets
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.request import Answer, Request, Turn
from cloud_pilot.gate.run import Run
from cloud_pilot.sandbox.limits import MAX_MESSAGE_BYTES
from cloud_pilot.tools.lanes import Lanes

T = TypeVar("T")

_SHORTFALLS = ("truncated", "nextParams", "failures")
# Less than a list that is being joined leaves over, so that its pages so far are in by then.
_SECONDS_TO_FINISH = 1.0
_SHARE_TO_FINISH = 0.2


@dataclass(frozen=True)
class Each(Request):
    accounts: tuple[str, ...] | None = None
    regions: tuple[str, ...] | None = None


class Failure(NamedTuple):
    request: Request | None
    error: PilotError
    unrecorded: bool = True
    """Whether it arose before the gate, and so has no audit record yet."""

    def as_json(self) -> dict[str, Any]:
        account, region = (self.request.account, self.request.region) if self.request else (None, None)
        return {"account": account, "region": region, "error": self.error.as_json()}


def around_data(answer: Answer) -> dict[str, Any]:
    """What a script is told of a call that succeeded, besides its data."""
    return {"success": True, "error": None, "metadata": answer.metadata, **(answer.preview or {})}


class FanOut:
    def __init__(
        self,
        gate: Gate,
        run: Run,
        lanes: Lanes,
        turn: Turn,
        call: Callable[[Turn, Request], Answer],
        spend: Callable[[int], None],
        *,
        may_write: bool,
    ) -> None:
        """`spend` is told of every call but the first, and raises at the limit."""
        self._gate = gate
        self._run = run
        self._lanes = lanes
        self._turn = turn
        self._call = call
        self._spend = spend
        self._held = 0
        self._lock = threading.Lock()
        left = run.deadline.remaining()
        # A call that may be a write is never given up on: it could still take effect after being listed as failed.
        patience = left - min(_SECONDS_TO_FINISH, left * _SHARE_TO_FINISH)
        self._give_up_at = None if may_write else time.monotonic() + patience

    def outcomes(self, each: Each) -> Iterator[dict[str, Any] | Failure]:
        """Results come in the order of the accounts and then of their regions, however fast each is."""
        # A failure of a whole account is not one of the default region.
        whole = each if each.regions is None else replace(each, region=None)
        try:
            accounts = self._accounts(each)
        except PilotError as error:
            yield Failure(whole, error)
            return
        names = [name for name, problem in accounts if not problem]
        self._turn = turn = self._turn._replace(accounts=names)
        spreads = {
            name: self._lanes.submit(partial(self._spread, replace(each, account=name)), turn.order) for name in names
        }
        yield from (Failure(replace(whole, account=name), problem) for name, problem in accounts if problem)
        for name, spread in spreads.items():
            try:
                calls = self._result(spread)
            except PilotError as error:
                yield Failure(replace(whole, account=name), error)
            else:
                yield from (self._outcome(request, call) for request, call in calls)

    def _accounts(self, each: Each) -> list[tuple[str, PilotError | None]]:
        # An empty name would mean the default account or region.
        if any(names is not None and not (names and all(names)) for names in (each.accounts, each.regions)):
            raise InputError('accounts and regions cannot be empty or hold an empty name. Give "*" or a list of names.')
        accounts: list[tuple[str, PilotError | None]] = []
        for account in targets.account_names(self._gate, each, each.accounts, self._run):
            self._spend(1 if accounts else 0)
            accounts.append(account)
        return accounts

    def _spread(self, each: Each) -> list[tuple[Request, Future[Answer]]]:
        names = targets.region_names(self._gate, each, each.regions, self._run)
        self._spend(len(names) - 1)
        requests = [replace(each, region=name) for name in names]
        # Every account's first region goes first. Otherwise the lanes would fill with calls that await one sign-in.
        return [
            (request, self._lanes.submit(partial(self._hold, request), self._turn.order, rank))
            for rank, request in enumerate(requests)
        ]

    def _hold(self, request: Request) -> Answer:
        """All the answers are in memory until the last has come."""
        if self._held > MAX_MESSAGE_BYTES:
            raise LimitError("The answers so far are too large to go on. Use select, or fewer accounts and regions.")
        answer = self._call(self._turn, request)
        size = len(jsontext.dumps(answer.data))
        with self._lock:
            self._held += size
        return answer

    def _outcome(self, request: Request, call: Future[Answer]) -> dict[str, Any] | Failure:
        try:
            answer = self._result(call)
        except PilotError as error:
            return Failure(request, error, unrecorded=False)
        shortfalls = {key: value for key, value in answer.metadata.items() if key in _SHORTFALLS}
        where = {"account": request.account, "region": request.region}
        return {**where, "data": answer.data, **shortfalls, "unlisted": around_data(answer)}

    def _result(self, work: Future[T]) -> T:
        """Gives up while the script still has time to use the answers that did come."""
        if self._give_up_at is None or futures.wait([work], max(0.0, self._give_up_at - time.monotonic())).done:
            return work.result()
        what = "Time ran out before its turn came" if work.cancel() else "No answer came in time"
        raise LimitError(f"{what}. Ask again for this one, or raise sandbox.timeoutMs.", code="timeout")
