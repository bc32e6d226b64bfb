"""Makes writes through the gate and undoes them."""

import json
from dataclasses import asdict, dataclass

from cloud_pilot.catalog.params import canonical
from cloud_pilot.errors import CloudError, PilotError
from cloud_pilot.undo.recipe import Recipe, Reversal, later_changes
from tests.harness.agent import ok


@dataclass
class Undone:
    refusals: list[str]
    """Why the undo was refused. If there is any, nothing was run."""
    cannot: str


def do_and_undo(agent, catalog, writes, between):
    """Makes the writes as one change, calls `between()`, and undoes the change.

    A write is `(service, action, params)`, where params may be a function of the earlier writes' answers.
    """
    read, answers, reversals = reading(agent), [], []
    for service, action, params in writes:
        params = params(answers) if callable(params) else params
        operation = catalog.operation(service, action)
        recipe = Recipe(catalog, operation, canonical(operation, catalog.shapes(service), params))
        try:
            before = recipe.before(read)
        except PilotError:
            before = None
        answers.append(agent.write(service, action, params))
        reversals.append(Reversal(**json.loads(json.dumps(asdict(recipe.after(before, answers[-1], read))))))
    between()
    refusals = later_changes(catalog, reversals, read)
    for step in [] if refusals else [step for reversal in reversed(reversals) for step in reversal.steps]:
        call = "wait" if "waiter" in step else "request"
        outcome = ok(agent.execute(code=f"return (await sdk.{call}({json.dumps(step)})).error"))
        assert outcome is None, (step, outcome)
    return Undone(refusals, " ".join(reversal.cannot for reversal in reversals).strip())


def reading(agent):
    def read(service, action, params):
        result = agent.query(service=service, action=action, params=params)
        if result["status"] == "error":
            raise CloudError(result["error"]["message"], code=result["error"]["code"])
        return agent.whole(result)["result"]

    return read
