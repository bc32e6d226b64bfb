"""The reader of Tiny Cloud, which is installed as `catalog/readers/tiny`. Its whole spec is the table below."""

from cloud_pilot.catalog.model import Member, Operation, Service, ServiceSpec, Shape
from cloud_pilot.catalog.readers import Specs
from cloud_pilot.catalog.readers.classing import classify

_OPERATIONS = [
    ("ListKettles", "GET", "/kettles", "", "Lists the kettles."),
    ("CreateKettle", "PUT", "/kettles/{name}", "Named", "Makes a kettle."),
    ("DeleteKettle", "DELETE", "/kettles/{name}", "Named", "Removes a kettle."),
]
_SHAPES = {
    "Text": Shape("string"),
    "Named": Shape("object", {"name": Member("Text", required=True, location="path")}),
    "Answer": Shape("object", open=True),
}


def stamps():
    return []


def regions():
    return ["north", "south"]


def specs(folder, skip):
    return Specs("the table of Tiny Cloud", [_kitchen])


def _kitchen():
    operations = [
        Operation(
            "kitchen", name, classify("tiny", "kitchen", name, method), summary, "", given, "Answer", method, path
        )
        for name, method, path, given, summary in _OPERATIONS
    ]
    return ServiceSpec(Service("kitchen", "Kitchen"), operations, _SHAPES)
