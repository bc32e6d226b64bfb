"""Tells whether the targets of a change are still as it left them."""

from collections.abc import Iterable, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

from cloud_pilot import jsontext
from cloud_pilot.catalog.file import Catalog
from cloud_pilot.errors import PilotError
from cloud_pilot.undo.probe import WHOLE, Probe
from cloud_pilot.undo.reversal import Read, Reversal
from cloud_pilot.undo.snapshot import Snapshot, identity
from cloud_pilot.undo.values import covers, essence

_LOOKS_AT_ONCE = 16
_GONE = "is already gone"
_TAKES_ALONG = "is set to take with it, when it is deleted, a disk or an interface that it did not come with"

Test = Literal[
    "equals", "covers", "exists", "same", "at_most", "source", "as_left", "only_own", "only_parts", "only_along"
]
"""`as_left` has a snapshot. The last three are for lists: of a container's contents, of the parts that a resource may
come with, whose identities are the claim's values, and of what its delete takes along, whose value is how many of
those it came with."""
_LISTS = ("only_own", "only_parts", "only_along")


class Claim(NamedTuple):
    """How a write left one key of one target."""

    what: str
    probe: Probe
    test: Test
    key: str = WHOLE
    values: Sequence[Any] = ()
    """What was written, then any other form in which the cloud showed it."""
    was: Any = None
    passive: bool = False
    """The write has no step for this target, so the claim only amends that of an earlier write."""


def stored(claims: Iterable[Claim]) -> list[dict[str, Any]]:
    return [{**claim._asdict(), "probe": claim.probe._asdict(), "values": list(claim.values)} for claim in claims]


class Later(NamedTuple):
    changed: list[str]
    """A sentence for each target that is no longer as it was left."""
    unread: list[str]
    """The same for each that cannot be read."""
    gone: dict[int, str]
    """The same for each reversal, by its index, whose target no longer exists: it has nothing to take back."""
    own: frozenset[str]
    """The identities of the resources that the change made."""


def later_changes(catalog: Catalog, reversals: Sequence[Reversal], read: Read, own: Set[str] | None = None) -> Later:
    """For the reversals of one change in one account and region. Given an earlier check's `own`, only of contents."""
    last = [claim for claim in _last_claims(reversals) if own is None or claim.test in _LISTS]
    states = _states(catalog, {jsontext.dumps(claim.probe): claim.probe for claim in last}, read)
    sentences, unread, made = [], [], set(own or ())
    vanished: dict[tuple[str, str, str], str] = {}
    for claim in sorted(last, key=lambda claim: claim.test in _LISTS):
        if isinstance(state := states[jsontext.dumps(claim.probe)], PilotError):
            unread.append(f"{claim.what} could not be read: {state.message}")
        elif difference := _judged(catalog, claim, state.get(claim.key), made):
            sentence = f"{claim.what}{f' ({claim.key})' if claim.key else ''} {difference}."
            if difference == _GONE:
                vanished[_slot(claim)] = sentence
            else:
                sentences.append(sentence)
    claims = ((index, claim) for index, reversal in enumerate(reversals) for claim in claims_of(reversal))
    gone = {index: vanished[_slot(claim)] for index, claim in claims if _slot(claim) in vanished}
    return Later(list(dict.fromkeys(sentences)), list(dict.fromkeys(unread)), gone, frozenset(made - {""}))


def _states(catalog: Catalog, probes: Mapping[str, Probe], read: Read) -> dict[str, Mapping[str, Any] | PilotError]:
    """Side by side: one after another, thousands of reads would use up the time that an undo has."""

    def look(probe: Probe) -> Mapping[str, Any] | PilotError:
        try:
            return probe.look(catalog, read)
        except PilotError as error:
            return error

    with ThreadPoolExecutor(_LOOKS_AT_ONCE) as threads:
        return dict(zip(probes, (threads.map if len(probes) > 1 else map)(look, probes.values()), strict=True))


def claims_of(reversal: Reversal) -> Iterable[Claim]:
    return (Claim(**{**fields, "probe": Probe(**fields["probe"])}) for fields in reversal.guard or ())


def _slot(claim: Claim) -> tuple[str, str, str]:
    if claim.test == "as_left" or claim.test in _LISTS:
        # These are kept up to date as the change goes on, so none gives way to a later one.
        return claim.probe.service, claim.what, jsontext.dumps([claim.probe, claim.values])
    return claim.probe.service, claim.what, claim.key


def _judged(catalog: Catalog, claim: Claim, found: Any, made: set[str]) -> str:
    """`made` gains the identities of what the change made."""
    if claim.test in _LISTS:
        known = {*made, *claim.values} - {""}
        strange = sum(identity(catalog, item) not in known for item in found or ())
        if claim.test == "only_along":
            return _TAKES_ALONG if strange > claim.values[0] else ""
        return f"holds what this undo would not remove first ({strange} in {claim.probe.action})" if strange else ""
    if claim.test != "as_left":
        return _difference(claim, found)
    if found is None:
        return _GONE
    snapshot = Snapshot(**claim.values[0])
    if snapshot.made:
        made.add(own := identity(catalog, found))
        # A path that leads elsewhere only refers to another resource.
        parts = (identity(catalog, part) for part in _objects(snapshot.seen))
        made.update(part for part in parts if "/" not in part or part.startswith(f"{own}/"))
    return snapshot.difference(catalog, claim.probe, found)


def _objects(resource: Any) -> Iterable[Any]:
    """The parts that a resource shows in lists of its own."""
    for value in resource.values() if isinstance(resource, dict) else ():
        yield from (each for each in value if isinstance(each, dict)) if isinstance(value, list) else _objects(value)


def _last_claims(reversals: Sequence[Reversal]) -> Iterable[Claim]:
    last: dict[tuple[str, str, str], Claim] = {}
    for claim in (claim for reversal in reversals for claim in claims_of(reversal)):
        slot = _slot(claim)
        if (earlier := last.get(slot)) is None:
            if not claim.passive:
                last[slot] = claim
        elif claim.test == "at_most" and claim.passive:
            last[slot] = earlier._replace(values=[earlier.values[0] + claim.values[0]])
        else:
            last[slot] = claim._replace(was=earlier.was)
    return last.values()


def _difference(claim: Claim, found: Any) -> str:
    if claim.test == "at_most":
        return "holds data that this change did not put there" if (found or 0) > claim.values[0] else ""
    if found is None:
        if claim.test == "source":
            return "may be the only copy, because its original is gone"
        return "" if None in claim.values else _GONE
    if claim.test in ("exists", "source"):
        return ""
    found = essence(found)
    # The earlier value is either a read that lags behind, or already what undoing would write.
    if found in map(essence, [*claim.values, claim.was]):
        return ""
    if claim.test == "covers" and covers(found, essence(claim.values[0])):
        return ""
    if claim.test == "same":
        return "was deleted and created again since"
    return "was created again since" if None in claim.values else "was changed since"
