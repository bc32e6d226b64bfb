"""Answers the operations that an emulator lacks. Every answer must fit the operation's output shape in the catalog."""

import json
from collections import defaultdict

import xmltodict

from cloud_pilot.catalog.routes import match

TYPES = {"string": str, "timestamp": str, "integer": int, "number": int | float, "boolean": bool}
TYPES |= {"list": list, "map": dict, "object": dict}


def misfits(value, name, shapes, where):
    shape = shapes(name)
    if not isinstance(value, TYPES.get(shape.kind, object)):
        yield f"{where} is no {shape.kind}"
    elif shape.kind == "string" and shape.enum and value not in shape.enum:
        yield f"{where} cannot be {value}"
    elif shape.kind == "object":
        for key, each in value.items():
            if key in shape.members:
                yield from misfits(each, shape.members[key].shape, shapes, f"{where}.{key}")
            elif not shape.open:
                yield f"{where} has no {key}"
    elif shape.item:
        for each in value.values() if shape.kind == "map" else value:
            yield from misfits(each, shape.item, shapes, f"{where}[]")


class Stage:
    """`answers` is by "service:Operation": a document, a reply for the wire, or a function of the request to either."""

    def __init__(self, catalog, wire, answers):
        self.catalog, self.answers = catalog, answers
        self.sent, self.misfits = defaultdict(list), []
        wire.intercept = self.answer

    def answer(self, sent):
        for name, answer in self.answers.items():
            operation = self.catalog.operation(*name.split(":"))
            if is_for(operation, sent):
                self.sent[name].append(sent)
                found = answer(sent) if callable(answer) else answer
                return self.reply(operation, found) if isinstance(found, dict) else found
        return None

    def reply(self, operation, document):
        if document:
            self.misfits += misfits(document, operation.output, self.catalog.shapes(operation.service), operation.name)
        if operation.service not in ("oss", "obs"):
            return 200, {"Content-Type": "application/json"}, json.dumps(document).encode()
        # OBS's shapes leave out the root element.
        rooted = document if operation.service == "oss" else {"Result": document}
        return 200, {"Content-Type": "application/xml"}, xmltodict.unparse(rooted).encode()


def is_for(operation, sent):
    binding, host = operation.binding, sent.headers["Host"]
    if action := sent.headers.get("x-acs-action"):
        return (action, sent.headers["x-acs-version"]) == (operation.name, binding["version"])
    if operation.service in ("oss", "obs"):
        named = binding.get("subresource") or next(iter(dict(binding.get("query", ()))), "")
        return named in sent.query if named else host.startswith(operation.service)
    return sent.method == operation.method and bool(match(operation, sent.path.partition("?")[0]))
