"""Reads a body back into parameters, by its shape. What the shape lacks, or can be read two ways, is an error."""

import base64
import io
import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from botocore.parsers import BaseCBORParser
from botocore.utils import parse_to_aware_datetime

from cloud_pilot.jsontext import BASE64_KEY
from cloud_pilot.parsing import without_repeats
from cloud_pilot.spelling import quoted

Shape = Any
"""One of botocore's."""
_Tree = dict[str | None, Any]
"""The keys of a form, split at their dots. A value is under None."""


class UnreadableError(ValueError):
    """Its message names no value, so it can be shown."""


def scalar(value: Any, shape: Shape) -> Any:
    """Numbers and booleans may stay text, which the catalog's own check converts."""
    if shape.type_name == "timestamp":
        return parse_to_aware_datetime(value).isoformat()
    if shape.type_name == "blob":
        return {BASE64_KEY: value if isinstance(value, str) else base64.b64encode(value).decode()}
    return value


def once(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return without_repeats(pairs, lambda key: UnreadableError(f"it has {quoted(key)} twice"))


def from_json(body: bytes, shape: Shape) -> Any:
    return _data(json.loads(body.decode() or "{}", object_pairs_hook=once), shape)


def from_cbor(body: bytes, shape: Shape) -> Any:
    parser: Any = BaseCBORParser()
    return _data(parser.parse_data_item(io.BufferedReader(io.BytesIO(body))) if body else {}, shape)


def from_form(form: dict[str, str], shape: Shape, *, ec2: bool) -> Any:
    tree: _Tree = {}
    for key, value in form.items():
        node = tree
        for part in key.split("."):
            node = node.setdefault(part, {})
        node[None] = value
    return _form(tree, shape, ec2)


def from_xml(body: bytes, shape: Shape) -> Any:
    if "<!DOCTYPE" in (text := body.decode()):
        raise UnreadableError("its XML has a document type")
    return _xml(ElementTree.fromstring(text), shape) if text else {}


def _name(name: str, member: Shape) -> str:
    return str(member.serialization.get("name", name))


def _query_name(name: str, member: Shape) -> str:
    flat = member.type_name == "list" and member.serialization.get("flattened")
    return _name(_name(name, member), member.member) if flat else _name(name, member)


def _ec2_name(name: str, member: Shape) -> str:
    given = member.serialization.get("name")
    return str(member.serialization.get("queryName") or (given[0].upper() + given[1:] if given else name))


def _xml_name(name: str, member: Shape) -> str:
    return _name(name, member).rpartition(":")[2]


@lru_cache(8192)
def _in_body(shape: Shape, naming: Callable[[str, Shape], str]) -> dict[str, tuple[str, Shape]]:
    members = shape.members.items() if shape else ()
    return {naming(name, each): (name, each) for name, each in members if "location" not in each.serialization}


def _member(shape: Shape, key: Any, naming: Callable[[str, Shape], str]) -> tuple[str, Shape]:
    if found := _in_body(shape, naming).get(key):
        return found
    raise UnreadableError(f"the catalog lacks its parameter {quoted(str(key))}")


def _data(value: Any, shape: Shape) -> Any:
    kind = shape.type_name if shape else "structure"
    if kind == "structure" and shape and shape.is_document_type:
        return value
    if kind == "structure":
        members = ((_member(shape, key, _name), item) for key, item in value.items() if item is not None)
        return {name: _data(item, member) for (name, member), item in members}
    if kind == "map":
        return {key: _data(item, shape.value) for key, item in value.items() if item is not None}
    if kind == "list" and isinstance(value, list):
        return [_data(item, shape.member) for item in value if item is not None]
    return scalar(value, shape)


def _form(node: _Tree, shape: Shape, ec2: bool) -> Any:
    kind = shape.type_name if shape else "structure"
    if kind not in ("structure", "list", "map"):
        return scalar(_only(node, None)[0], shape)
    if node == {None: ""}:
        return [] if kind == "list" else {}
    if kind == "structure":
        members = ((_member(shape, key, _ec2_name if ec2 else _query_name), item) for key, item in node.items())
        return {name: _form(item, member, ec2) for (name, member), item in members}
    if not (shape.serialization.get("flattened") or (ec2 and kind == "list")):
        (node,) = _only(node, _name("member", shape.member) if kind == "list" else "entry")
    items = _only(node, *(str(number + 1) for number in range(len(node))))
    if kind == "list":
        return [_form(item, shape.member, ec2) for item in items]
    entries = (_only(item, _name("key", shape.key), _name("value", shape.value)) for item in items)
    return once((_form(key, shape.key, ec2), _form(value, shape.value, ec2)) for key, value in entries)


def _only(node: _Tree, *keys: str | None) -> list[Any]:
    if node.keys() != set(keys):
        raise UnreadableError("the keys of its form do not fit the operation")
    return [node[key] for key in keys]


def _xml(element: ElementTree.Element, shape: Shape) -> Any:
    kind = shape.type_name if shape else "structure"
    if kind == "list":
        return [_xml(child, shape.member) for child in element]
    if kind == "map":
        return once((key.text or "", _xml(value, shape.value)) for key, value in element)
    if kind != "structure":
        if len(element):
            raise UnreadableError("its XML has elements in place of text")
        return scalar(element.text or "", shape)
    fields = [(_member(shape, key.rpartition("}")[2], _xml_name)[0], text) for key, text in element.attrib.items()]
    flat: dict[str, list[Any]] = {}
    for child in element:
        name, member = _member(shape, child.tag.rpartition("}")[2], _xml_name)
        if member.type_name == "list" and member.serialization.get("flattened"):
            flat.setdefault(name, []).append(_xml(child, member.member))
        else:
            fields.append((name, _xml(child, member)))
    return once([*fields, *flat.items()])
