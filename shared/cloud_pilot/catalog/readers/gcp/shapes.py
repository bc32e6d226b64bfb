"""The shapes of an API's versions, in one table, with their secret members marked."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from cloud_pilot.catalog.model import Member, Shape
from cloud_pilot.catalog.readers.gcp.documents import Document
from cloud_pilot.catalog.readers.gcp.payloads import with_payloads
from cloud_pilot.catalog.readers.schemas import Schema, ShapeTable
from cloud_pilot.catalog.readers.secret_members import with_secrets
from cloud_pilot.data_files import toml_beside

_OUTPUT_ONLY = re.compile(r"\[?output[ -]only", re.IGNORECASE)


@cache
def secret_listings() -> dict[str, dict[str, str]]:
    return toml_beside(__file__, "secrets")


class DiscoveryShapes(ShapeTable):
    """Takes one document at a time: versions use the same names for different schemas."""

    def __init__(self, api: str) -> None:
        super().__init__(self._schema)
        self._api = api
        self._documents: list[Document] = []
        self._titles: dict[str, str] = {}
        self._resources: set[str] = set()

    def turn_to(self, document: Document) -> None:
        self._documents.append(document)
        _qualify(document.get("schemas", {}), f"{len(self._documents) - 1}/")

    def reference(self, name: str) -> Schema:
        return {"$ref": f"{len(self._documents) - 1}/{name}"}

    def add_resources(self, names: Iterable[str]) -> None:
        """The schemas that a long-running operation can hold."""
        self._resources |= {self.name_of(self.reference(name)) for name in names}

    def name_of(self, schema: Schema) -> str:
        name = super().name_of(schema)
        if isinstance(reference := schema.get("$ref"), str):
            self._titles[name] = reference.partition("/")[2]
        return name

    def is_output_only(self, schema: Schema) -> bool:
        return schema.get("readOnly") is True or bool(_OUTPUT_ONLY.match(schema.get("description", "")))

    def marked(self) -> dict[str, Shape]:
        listed: dict[str, list[tuple[str, bool]]] = {}
        for kind, table in secret_listings().items():
            for entry in f"{table.get('*', '')} {table.get(self._api, '')}".split():
                ending, _, field = entry.rpartition(".")
                listed.setdefault(field, []).append((ending, kind == "secret"))

        def verdict(owner: str, name: str, _: Member) -> bool | None:
            entries: Sequence[tuple[str, bool]] = listed.get(name, ())
            return next((secret for ending, secret in entries if self._titles.get(owner, "").endswith(ending)), None)

        return with_payloads(with_secrets(self.shapes(), verdict), self._resources)

    def _schema(self, reference: str) -> Schema:
        number, _, name = reference.partition("/")
        return self._documents[int(number)].get("schemas", {}).get(name) or {}


def _qualify(schemas: dict[str, Any], prefix: str) -> None:
    pending = list(schemas.values())
    while pending:
        schema = pending.pop()
        if "$ref" in schema:
            schema["$ref"] = prefix + schema["$ref"]
        pending += schema.get("properties", {}).values()
        pending += (schema[key] for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict))
