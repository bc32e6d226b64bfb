"""What an approver is shown of a change's writes. Totals always cover all of them, whichever page is open."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from cloud_pilot import jsontext
from cloud_pilot.gate.masking import MASK
from mcp_edge.console.approvals.lines import Line, between, length, lines_of, shortened

Json = dict[str, Any]

# Together they keep a page, however it is escaped, under the 6 MB that Lambda can send.
STEPS_A_PAGE = 200
_CHARACTERS_A_STEP = 2_000
_CHARACTERS_A_DIFF = 200_000
"""A change has at most one."""
_VALUES_TALLIED = 5
_CHARACTERS_TALLIED = 300
_TARGETS_A_CALL = 3
_CHARACTERS_A_TARGET = 240


class Kind(NamedTuple):
    """Writes of one kind differ only in their parameters, so they share a card."""

    is_destructive: bool
    call: str
    action: str
    """That of a resource in a plan."""
    account: str
    region: str
    why_not: str
    """Why it cannot be undone, if it cannot."""
    cost: float | None
    cost_basis: str
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]
    changes: tuple[str, ...]
    drops: tuple[str, ...]
    """The names of the fields that it changes, and that it leaves out, in what exists already."""
    objection: str
    """The code with which the cloud rejects it as things stand."""


class Shown(NamedTuple):
    number: int
    subject: str
    lines: list[Line]
    left_out: int
    """Characters, which the step's own page has."""
    outcome: str


class Tally(NamedTuple):
    name: str
    lines: list[tuple[str, int]]
    """Each value with its count. Empty if they are too many or too long to take in."""
    different: int
    absent: int
    """How many of the writes leave it out."""


class Harm(NamedTuple):
    """The destructive writes that make one call, or do one thing to one type of resource."""

    call: str
    action: str
    writes: int
    targets: list[list[Line]]
    """What the first few act on."""


class Dossier:
    def __init__(self, views: Sequence[Json], outcomes: dict[Any, str]) -> None:
        """`outcomes` are by step number, or by a resource's address."""
        self._outcomes = outcomes
        self._by_kind: dict[Kind, list[Json]] = {}
        for view in views:
            self._by_kind.setdefault(_kind(view), []).append(view)
        # The rarest first, so that hundreds of harmless deletes cannot push a grave one to a later page.
        self._by_kind = dict(
            sorted(self._by_kind.items(), key=lambda pair: len(pair[1]) if pair[0].is_destructive else math.inf)
        )
        kinds = [kind for kind, alike in self._by_kind.items() for _ in alike]
        self.writes = len(views)
        self.only_reads = bool(views) and all(view["access"] == "read" for view in views)
        self.pages = max(math.ceil(len(views) / STEPS_A_PAGE), 1)
        self.destructive = sum(kind.is_destructive for kind in kinds)
        self.irreversible = sum(bool(kind.why_not) for kind in kinds)
        self.objections = sum(bool(kind.objection) for kind in kinds)
        self.cost = sum(kind.cost or 0 for kind in kinds)
        self.unpriced = sum(kind.cost is None and bool(kind.cost_basis) for kind in kinds)
        self.masked = sum(jsontext.dumps(view["params"]).count(MASK) for view in views)
        self.warnings = Counter((kind.call, warning) for kind in kinds for warning in kind.warnings)
        self.calls = Counter(kind.call for kind in kinds if not kind.is_destructive)
        self.regions: dict[str, list[str]] = {}
        for account, region in dict.fromkeys((kind.account, kind.region) for kind in kinds):
            self.regions.setdefault(account, []).extend(filter(None, [region]))

    def count(self, kind: Kind) -> int:
        return len(self._by_kind[kind])

    def harms(self) -> list[Harm]:
        """All of them, whichever page is open."""
        by_call: dict[tuple[str, str], list[Json]] = {}
        for kind, alike in self._by_kind.items():
            if kind.is_destructive:
                by_call.setdefault((kind.call, kind.action), []).extend(alike)
        return [
            Harm(call, action, len(views), [_target(view) for view in views[:_TARGETS_A_CALL]])
            for (call, action), views in by_call.items()
        ]

    def tally(self, kind: Kind) -> list[Tally]:
        """The parameters of all its writes side by side, so that the odd one among hundreds stands out."""
        values: dict[str, Counter[str]] = {}
        for view in () if kind.action else self._by_kind[kind]:
            for name, value in view["params"].items():
                values.setdefault(name, Counter())[lines_of({"params": {name: value}})[0].text] += 1
        return [
            Tally(
                name, counts.most_common() if _is_brief(counts) else [], len(counts), self.count(kind) - counts.total()
            )
            for name, counts in values.items()
        ]

    def cards(self, page: int) -> dict[Kind, list[Shown]]:
        """Destructive kinds come first. Pages count from 1."""
        ordered = [(kind, view) for kind, alike in self._by_kind.items() for view in alike]
        cards: dict[Kind, list[Shown]] = {}
        for kind, view in ordered[(page - 1) * STEPS_A_PAGE : page * STEPS_A_PAGE]:
            lines, number = lines_of(view), view.get("step", 0)
            shown = between(lines, 0, _CHARACTERS_A_DIFF) if "diff" in view else shortened(lines, _CHARACTERS_A_STEP)
            outcome = self._outcomes.get(view.get("address", number), "")
            left_out = length(lines) - length(shown)
            cards.setdefault(kind, []).append(Shown(number, _subject(view), shown, left_out, outcome))
        return cards


def _subject(view: Json) -> str:
    return str(view.get("address") or view.get("resource", ""))


def _target(view: Json) -> list[Line]:
    subject = _subject(view)
    return [Line(subject)] if subject else shortened(lines_of(view), _CHARACTERS_A_TARGET)


def _is_brief(counts: Counter[str]) -> bool:
    return len(counts) <= _VALUES_TALLIED and all(len(line) <= _CHARACTERS_TALLIED for line in counts)


def _kind(view: Json) -> Kind:
    impact, entry = view.get("impact", {}), view["params"] if "address" in view else {}
    cost = impact.get("cost", {})
    is_reversible = "cannotUndo" not in view if "outcome" in view else impact.get("reversible")
    is_reversible = is_reversible or view["access"] == "read"
    return Kind(
        is_destructive=view["access"] == "destructive",
        call=view["service"] + f":{view['operation']}" * (view["operation"] != entry.get("action")),
        action=entry.get("action", ""),
        account=view["account"],
        region=view["region"],
        why_not="" if is_reversible else view.get("cannotUndo") or impact.get("whyNot") or "It was not assessed.",
        cost=cost.get("monthlyUsd"),
        cost_basis=cost.get("basis", ""),
        reasons=tuple(filter(None, [entry.get("because"), *entry.get("destructiveBecause", ())])),
        warnings=tuple(impact.get("warnings", ())),
        changes=tuple(impact.get("changes", ())),
        drops=tuple(impact.get("drops", ())),
        objection=view.get("validation", {}).get("error", {}).get("code", ""),
    )
