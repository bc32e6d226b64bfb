"""How an AWS operation pages: botocore's paginator where it has one, else what the shapes show."""

from collections.abc import Mapping
from typing import Any

from cloud_pilot.catalog.model import Operation, Paging, Shape
from cloud_pilot.catalog.readers.aws.listings import load

# The request's token and the response's, in lower case, for the operations that botocore has no paginator for.
_TOKENS = (
    ("nexttoken", "nexttoken"),
    ("nextpagetoken", "nextpagetoken"),
    ("pagetoken", "nextpagetoken"),
    ("marker", "nextmarker"),
    ("nextmarker", "nextmarker"),
    ("marker", "marker"),
    ("paginationtoken", "paginationtoken"),
    ("continuationtoken", "nextcontinuationtoken"),
    ("position", "position"),
    ("nexttoken", "nextforwardtoken"),
    ("pagetoken", "nextforwardtoken"),
    ("exclusivestartstreamarn", "lastevaluatedstreamarn"),
    ("exclusivestartbackuparn", "lastevaluatedbackuparn"),
    ("exclusivestartglobaltablename", "lastevaluatedglobaltablename"),
)
_LIMITS = ("maxresults", "maxitems", "maxrecords", "limit", "pagesize")


def read_paging(operation: Operation, paginator: dict[str, Any] | None, shapes: Mapping[str, Shape]) -> Paging | None:
    if (paging := _rule(operation, paginator, shapes)) is None:
        return None
    if "nextBackwardToken" in shapes[operation.output].members and "startFromHead" in shapes[operation.input].members:
        paging = paging._replace(earlier="nextBackwardToken", from_start="startFromHead")
    descriptive = load("paging.toml")["descriptive"].get(operation.service, ())
    return paging._replace(results=[path for path in paging.results if f"{operation.name}.{path}" not in descriptive])


def _rule(operation: Operation, paginator: dict[str, Any] | None, shapes: Mapping[str, Shape]) -> Paging | None:
    if not operation.input or not operation.output:
        return None
    inputs = {name.lower(): name for name in shapes[operation.input].members}
    limit = next((inputs[name] for name in _LIMITS if name in inputs), "")
    output = shapes[operation.output]
    if paginator:
        results = _listed(paginator.get("result_key", [])) or _collections(output, shapes)
        return Paging(
            inputs=_listed(paginator["input_token"]),
            outputs=_listed(paginator["output_token"]),
            results=[*results, "KeyCount"] if "KeyCount" in output.members else results,
            limit=paginator.get("limit_key", limit),
            more=paginator.get("more_results", ""),
        )
    markers = [name for name in inputs.values() if name.endswith("Marker") and name in output.members]
    if markers and "IsTruncated" in output.members and "NextMarker" not in output.members:
        return Paging(markers, markers, _collections(output, shapes), limit, "IsTruncated")
    for prefix, holder in (("", output), *((f"{name}.", shapes[m.shape]) for name, m in output.members.items())):
        outputs = {name.lower(): name for name in holder.members}
        for sent, received in _TOKENS:
            # A Position can be a pair of coordinates, and not a token.
            if (
                sent in inputs
                and received in outputs
                and shapes[holder.members[outputs[received]].shape].kind != "list"
            ):
                return Paging([inputs[sent]], [prefix + outputs[received]], _collections(output, shapes), limit)
    return None


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _collections(shape: Shape, shapes: Mapping[str, Shape]) -> list[str]:
    """The paths of the lists and maps in a page: its own, else those one level down."""

    def own(holder: Shape) -> list[str]:
        return [name for name, member in holder.members.items() if shapes[member.shape].kind in ("list", "map")]

    return own(shape) or [f"{name}.{inner}" for name, m in shape.members.items() for inner in own(shapes[m.shape])]
