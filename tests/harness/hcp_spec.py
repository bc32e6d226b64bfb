"""HashiCorp's OpenAPI document, which is kept in ../shared: it checks the fake, and lists every field to plant."""

import json
import re
import tarfile
from functools import cache

from tests.harness.hcp_world import CANARY
from tests.harness.processes import ROOT

SNAPSHOT = ROOT.parent / "shared/specs/hcp-terraform-openapi.tar.xz"
# The document lacks these. The filters are in HashiCorp's API reference, and the events in go-tfe.
_UNLISTED_PARAMETERS = {"/workspaces/{workspace_id}/runs": {"filter[status_group]", "search[basic]"}}
_UNLISTED_PATH = re.compile(r"/runs/[\w-]+/run-events")
_SCHEMA_NAMES = {"tf-policy-evaluations": "tf-policy-evaluation", "tf-policy-set-outcomes": "tf-policy-set-outcome"}


@cache
def spec():
    """None where ../shared is absent."""
    if not SNAPSHOT.is_file():
        return None
    with tarfile.open(SNAPSHOT) as archive:
        return Spec(json.load(archive.extractfile("go-tfe/v2/openapi/spec.json")))


class Spec:
    def __init__(self, document):
        self._document = document
        reads = (path for path, methods in document["paths"].items() if "get" in methods)
        self._routes = {path: re.compile(re.sub(r"\{\w+\}", "[^/]+", path)) for path in reads}

    def problems(self, path, query, status, body):
        """What the document has against a GET and its reply."""
        if not (route := next((each for each, form in self._routes.items() if form.fullmatch(path)), None)):
            return [] if _UNLISTED_PATH.fullmatch(path) else [f"There is no GET {path}"]
        methods, found = self._document["paths"][route], []
        listed = map(self._resolved, (*methods.get("parameters", ()), *methods["get"].get("parameters", ())))
        schemas = {each["name"]: each["schema"] for each in listed if each["in"] == "query"}
        for name, text in query.items():
            if schema := schemas.get(name):
                found += self._errors(schema, {"integer": int, "array": _items}.get(schema["type"], str)(text))
            elif name not in _UNLISTED_PARAMETERS.get(route, ()):
                found.append(f"{route} takes no {name}")
        responses = methods["get"]["responses"]
        reply = self._resolved(responses.get(str(status)) or responses["default"])
        found += self._errors(reply["content"]["application/vnd.api+json"]["schema"], body)
        for each in body.get("included", ()):
            found += self._errors(self._schema_of(each), each)
        return found

    def plant(self, resource):
        """Puts a canary in each text field that the document has and the resource does not, at any depth."""
        for part in ("attributes", "links"):
            self._plant(self._schema_of(resource).get("properties", {}).get(part, {}), resource[part])

    def _plant(self, schema, value):
        schema = self._resolved(schema)
        if isinstance(value, list):
            for item in value:
                self._plant(schema.get("items", {}), item)
        elif isinstance(value, dict):
            for name, member in schema.get("properties", {}).items():
                if name not in value and (seed := self._seed(self._resolved(member))) is not None:
                    value[name] = seed
                self._plant(member, value.get(name))

    def _seed(self, schema):
        if schema.get("type") == "array":
            return None if (item := self._seed(self._resolved(schema.get("items", {})))) is None else [item]
        if schema.get("type") == "object":
            return {}
        return CANARY if schema.get("type") == "string" and "enum" not in schema else None

    def _schema_of(self, resource):
        return self._document["components"]["schemas"].get(_SCHEMA_NAMES.get(resource["type"], resource["type"]), {})

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        _, _, section, name = node["$ref"].split("/")
        return self._resolved(self._document["components"][section][name])

    def _errors(self, schema, value):
        from openapi_schema_validator import OAS30Validator

        errors = OAS30Validator({**schema, "components": self._document["components"]}).iter_errors(value)
        # The document marks an empty relationship as nullable, but beside an allOf, where OpenAPI 3.0 ignores that.
        return [
            f"{error.json_path}: {error.message[:200]}"
            for error in errors
            if error.instance is not None or not re.search(r"\.relationships\b.*\.data$", error.json_path)
        ]


def _items(text):
    return text.split(",")
