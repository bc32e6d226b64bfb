"""The edge's side of a call that one of the deployment's functions answers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cloud_pilot.calls import notes
from cloud_pilot.calls.lambda_functions import LambdaFunctions, NoAnswerError
from cloud_pilot.calls.messages import FORMAT, SearchCall, ToolCall
from cloud_pilot.config.model import AccountConfig, Config
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.editions.latest import Latest
from cloud_pilot.editions.settings import tended
from cloud_pilot.errors import OutcomeUnknownError, PilotError
from cloud_pilot.gate.run import Run
from cloud_pilot.store.stores import Stores
from cloud_pilot.tools.arguments import Search
from cloud_pilot.tools.envelope import Result
from cloud_pilot.toolsets import may_change


class Forwarding:
    def __init__(self, wiring: Wiring, stores: Stores, config: Config) -> None:
        self._config = config
        self._wiring = wiring
        self._records = stores.records
        self._functions = LambdaFunctions(wiring.region)
        self._latest = Latest(stores.blobs)

    def search(self, arguments: Search, accounts: Sequence[AccountConfig], run: Run) -> Result:
        latest = self._latest.get()
        built = tended(self._config, self._wiring, latest)
        call = SearchCall(arguments, list(accounts), latest, run.correlation, built)
        return self._read(self._wiring.search_function, call.as_json())

    def ask(self, kind: str, question: dict[str, Any]) -> Result:
        """A check that a person wants, which takes the back end's rights or routes and changes nothing."""
        return self._read(self._wiring.execute_function, {"v": FORMAT, kind: question})

    def call(self, tool: str, arguments: dict[str, Any], run: Run) -> Result:
        """A function goes on after the edge has stopped waiting for it."""
        call = ToolCall(run.id, tool, arguments, run.asker, run.correlation)
        only_reads = not may_change(tool)
        try:
            return self._functions.call(self._wiring.execute_function, call.as_json(), repeatable=only_reads)
        except NoAnswerError as error:
            with suppress(PilotError):
                if interim := notes.find(self._records, call):
                    return interim
            if only_reads:
                raise NoAnswerError(f"{error} Try again, or ask for less at once.") from None
            raise OutcomeUnknownError(
                f"{error} It may have made changes, and was not sent again. "
                "Call status with no id: it lists whatever started to write."
            ) from None

    def _read(self, function: str, message: dict[str, Any]) -> Result:
        result = self._functions.call(function, message, repeatable=True)
        if error := result.get("error"):
            raise PilotError(error["message"], code=error["code"])
        return result
