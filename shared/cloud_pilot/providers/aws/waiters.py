"""AWS's own waiter rules, as botocore ships and evaluates them."""

from typing import Any

from cloud_pilot.providers.aws.sessions import models
from cloud_pilot.providers.contract import Waiter


def load_waiter(service: str, name: str) -> Waiter:
    from botocore.waiter import WaiterModel

    config = WaiterModel(models().load_service_model(service, "waiters-2")).get_waiter(name)
    acceptors = config.acceptors

    def judge(data: Any, code: str | None, status: int | None) -> Any:
        response = {**(data or {}), "ResponseMetadata": {"HTTPStatusCode": status or 200}}
        if code:
            response["Error"] = {"Code": code}
        return next((acceptor.state for acceptor in acceptors if acceptor.matcher_func(response)), None)

    return Waiter(config.delay, judge)
