"""`sdk.wait`: polls through the gate until the cloud's own waiter is satisfied."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cloud_pilot.errors import CloudError, NotFoundError
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.request import Answer, Request
from cloud_pilot.gate.run import Run
from cloud_pilot.gate.selection import selector
from cloud_pilot.providers.contract import Waiter
from cloud_pilot.spelling import did_you_mean, fold, quoted

# The vendors' delays, often 15 s or more, suit long waits. Most are short, so polling starts quicker and slows to them.
_FIRST_DELAY = 0.5
_SLOWING = 1.6
_SECONDS_TO_FINISH = 1.0


class WorkFailedError(CloudError):
    """What was waited for has failed, which a poll that fails or runs out of time does not show."""


class Waiting:
    def __init__(self, gate: Gate, request: Request, run: Run) -> None:
        """`request.action` names the waiter."""
        provider = gate.accounts.find(request.provider, request.account, run).config.type
        service = gate.library.get(provider, run.deadline).service(request.service)
        name = next((each for each in service.waiters if fold(each) == fold(request.action)), None)
        if name is None:
            hint = did_you_mean(request.action, service.waiters) or f" It has: {', '.join(service.waiters) or 'none'}."
            raise NotFoundError(f"{service.name} has no waiter {quoted(request.action)}.{hint}", code="unknown_waiter")
        self._name = name
        self._deadline = run.deadline
        self._select = selector(request.select or "@")
        self._waiter = gate.accounts.adapter(provider).waiter(service.name, name)
        self.poll = replace(request, action=service.waiters[name], select=None)

    def selected(self, answer: Answer) -> Answer:
        return replace(answer, data=self._select(answer.data))

    def until_reached(self, call: Callable[[Request], Answer], timeout: float) -> Answer:
        """Polls with `call`. Gives up in time for the script to go on."""
        name, waiter, deadline = self._name, self._waiter, self._deadline
        give_up_at = max(deadline.remaining() - timeout, _SECONDS_TO_FINISH)
        delay = _FIRST_DELAY
        while True:
            try:
                answer = call(self.poll)
            except CloudError as error:
                answer, state = Answer(None, {}), _judged(waiter, None, error)
                if state is None:
                    raise
            else:
                state = _judged(waiter, answer.data, None)
            if state == "success":
                return answer
            if state == "failure":
                raise WorkFailedError(
                    f"The resource is in a state from which it cannot reach {name}. Call {self.poll.action} to see it.",
                    code="wait_failed",
                )
            if (left := deadline.remaining() - give_up_at) <= 0.01:
                raise CloudError(f"{name} was not reached in the time allowed. Wait again.", code="wait_timeout")
            deadline.sleep(min(delay, left))
            delay = min(delay * _SLOWING, waiter.delay)


def wait(gate: Gate, request: Request, run: Run, timeout: float) -> Answer:
    """For a run that only reads."""
    waiting = Waiting(gate, request, run)
    return waiting.selected(waiting.until_reached(lambda poll: gate.call(poll, run), timeout))


def _judged(waiter: Waiter, data: Any, error: CloudError | None) -> str | None:
    try:
        return waiter.judge(data, error.code if error else None, error.status if error else None)
    except CloudError as cause:
        raise WorkFailedError(cause.message, code=cause.code, status=cause.status) from None
