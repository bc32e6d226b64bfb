"""Changes, in words for a terminal."""

import re
from collections.abc import Iterator
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.tools.envelope import Result
from mcp_edge.visible import visible


def as_command(hint: str, change_id: str) -> str:
    waiting = f"`cloud-pilot status {change_id} --wait 20`"
    hint = re.sub("(call )?status with this id and wait", lambda found: "run " * bool(found[1]) + waiting, hint)
    hint = re.sub(r"call tofu apply with plan: (\w+)", r"run `cloud-pilot tofu apply --plan \1`", hint)
    return re.sub(r"call execute with (change|undo): (\w+)", r"run `cloud-pilot execute --\1 \2`", hint)


def call_line(view: dict[str, Any]) -> str:
    subject = f"{view['address']}: " if "address" in view else ""
    place = "/".join(filter(None, (view["account"], view.get("region"))))
    return f"{subject}{view['service']}:{view['operation']} in {place}"


def diff_lines(view: dict[str, Any]) -> list[str]:
    """Each behind a bar, so that no line of a file can pass for one of ours."""
    if "noDiff" in view:
        return [view["noDiff"]]
    return [f"| {visible(line)}" for line in view.get("diff", ())]


def impact_lines(view: dict[str, Any]) -> list[str]:
    impact, lines = view.get("impact", {}), []
    if error := view.get("validation", {}).get("error"):
        lines.append(f"The cloud rejects it as things stand: {error['code']}")
    if cost := impact.get("cost"):
        amount = "No cost estimate" if cost["monthlyUsd"] is None else f"About ${cost['monthlyUsd']:,.2f} a month"
        lines.append(f"{amount}: {cost['basis']}")
    if why := view.get("cannotUndo") or ("outcome" not in view and impact.get("whyNot")):
        lines.append(f"Cannot be undone: {why}")
    return lines + [f"Warning: {warning}" for warning in impact.get("warnings", ())]


def summary_lines(totals: dict[str, Any]) -> list[str]:
    lines = [f"  {group['count']} x {call_line(group)}  [{group['access']}]" for group in totals["groups"]]
    notes = {
        "moreGroups": "  and {} more kinds of write",
        "irreversible": "Writes that cannot be undone: {}",
        "monthlyCostEstimateUsd": "Estimated cost: ${:,.2f} a month",
        "unpriced": "Costly writes with no estimate: {}",
        "moreWarnings": "{} more warnings are with their steps, above",
    }
    lines += [note.format(totals[key]) for key, note in notes.items() if key in totals]
    return lines + [f"Warning: {warning}" for warning in totals.get("warnings", ())]


def change_lines(result: Result) -> Iterator[str]:
    for view in result.get("changes", ()):
        made = f" -> {jsontext.dumps(view['ids'])}" if "ids" in view else ""
        yield f"change {view.get('outcome', 'previewed')}: {call_line(view)} {jsontext.dumps(view['params'])}{made}"
        yield from (f"  {line}" for line in diff_lines(view) if "outcome" not in view)
        yield from (f"  {line}" for line in impact_lines(view) if "outcome" not in view or line.startswith("Cannot"))
