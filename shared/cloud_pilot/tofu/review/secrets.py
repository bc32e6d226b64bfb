"""Learns which values are secret, and masks them wherever they turn up."""

import json
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from cloud_pilot.catalog.model import Member, Shape
from cloud_pilot.catalog.secret_names import is_secret_name
from cloud_pilot.gate.masking import MASK, mask, mask_text
from cloud_pilot.jsontext import document_in
from cloud_pilot.store.formats import FORMAT, check_format
from cloud_pilot.tofu.model import State
from cloud_pilot.tofu.review.knowledge import pattern, read, word_set
from cloud_pilot.tofu.review.marks import at_marks, at_path
from cloud_pilot.tofu.review.secret_index import SHORTEST, SecretIndex
from cloud_pilot.tofu.review.secret_sources import Marked, objects_in, sensitive_outputs, sensitive_variables
from cloud_pilot.tofu.review.state_file import instances
from cloud_pilot.tofu.review.values import UNKNOWN, leaves

_SHORTEST_LINE = 32


class Secrets:
    def __init__(self, allowed: bool = False) -> None:
        self.allowed = allowed
        """Whether the views of a state may reveal. The methods here mask regardless."""
        self._values: set[str] = set()
        self._public: set[str] = set()
        self._index = SecretIndex()
        self._texts: dict[str, str] = {}

    def learn_state(self, state: State) -> None:
        objects = [Marked(each.type, each.managed, each.values, each.marks) for each in instances(state)]
        outputs = (state.get("outputs") or {}).values()
        self._learn_all(objects, [each.get("value") for each in outputs if each.get("sensitive")])

    def learn_plan(self, shown: dict[str, Any]) -> None:
        self._learn_all(list(objects_in(shown)), sensitive_outputs(shown))
        self.learn(list(sensitive_variables(shown)))

    def learn(self, values: Any) -> None:
        """Takes a secret or any collection of secrets. The fields of a JSON document, and long lines, count too."""
        if isinstance(values, dict):
            plain = word_set("secrets", "plain_fields")
            self.learn([item for key, item in values.items() if key.lower().replace("_", "") not in plain])
        elif isinstance(values, str):
            self._add(values)
            if (document := document_in(values)) is not None:
                self.learn(document)
            elif "\n" in values:
                self._add([line for line in values.splitlines() if len(line.strip()) >= _SHORTEST_LINE])
        elif isinstance(values, Iterable):
            for item in values:
                self.learn(item)
        else:
            self._add(values)

    def text(self, text: str) -> str:
        return mask_text(self._index.masked(text))

    def value(self, value: Any) -> Any:
        """Any JSON, masked by the values learnt and by the gate's rules for names and text."""
        return _by_rules(self.by_value(value))[0]

    def by_value(self, value: Any, *, keys: bool = True) -> Any:
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                name = self._text(key) if keys else key
                masked[f"{name} {len(masked)}" if name in masked else name] = self.by_value(item, keys=keys)
            return masked
        if isinstance(value, list | tuple):
            return [self.by_value(item, keys=keys) for item in value]
        if isinstance(value, str):
            return value if value is UNKNOWN else self._text(value)
        return MASK if isinstance(value, int | float) and str(value) in self._values else value

    def attributes(self, kind: str, values: Any, *marks: Any) -> Any:
        """A resource's attributes, masked in every way but for the keys of maps, so that paths still lead into it."""
        for each in marks:
            values = at_marks(values, each, self._hide)
            # Its output is a copy of its input, without the marks.
            if kind == "terraform_data" and isinstance(each, dict):
                values = at_marks(values, {"output": each.get("input")}, self._hide)
        for path in (*_paths("stored", kind), *_paths("environments", kind)):
            values = at_path(values, path, self._hide)
        return _by_rules(self.by_value(values, keys=False))[0]

    def as_json(self) -> dict[str, Any]:
        """Holds the secrets themselves: keep it as a state is kept."""
        return {"v": FORMAT, "values": sorted(self._values), "public": sorted(self._public)}

    @classmethod
    def from_json(cls, data: dict[str, Any] | None, allowed: bool = False) -> "Secrets":
        check_format(data or {}, "The list of a workspace's secrets")
        secrets = cls(allowed)
        secrets._public.update((data or {}).get("public", ()))
        secrets._add((data or {}).get("values", []))
        return secrets

    def _learn_all(self, objects: list[Marked], outputs: Iterable[Any]) -> None:
        for each in objects:
            if _is_public(each):
                found = list(leaves([each.values.get("value"), each.values.get("values")]))
                found += leaves(list(map(document_in, found)))
                self._public.update(text for text in found if isinstance(text, str))
        for each in objects:
            if _is_ordinary_parameter(each):
                continue
            at_marks(each.values, each.marks, self._add)
            for path in _paths("stored", each.type):
                at_path(each.values, path, self.learn)
            self._add(_by_rules(each.values)[1])
        attributes: set[Any] = set()
        for output in outputs:
            if isinstance(output, dict | list):
                # An output of a whole resource has to be sensitive if one attribute is. That one is known by now.
                attributes = attributes or set(leaves([each.values for each in objects]))
                output = [leaf for leaf in leaves(output) if leaf not in attributes]
            self._add(output)

    def _add(self, value: Any) -> None:
        for leaf in leaves(value):
            text = leaf.strip() if isinstance(leaf, str) else json.dumps(leaf)
            known = text in self._values or text in self._public or text in MASK
            if len(text) >= SHORTEST and not known and not pattern("secrets", "common").fullmatch(text):
                self._values.add(text)
                self._index.add(text)
                self._texts.clear()

    def _hide(self, value: Any) -> Any:
        return value if isinstance(value, str) and value in self._public else MASK

    def _text(self, text: str) -> str:
        if len(text) < SHORTEST or not self._values:
            return text
        if text not in self._texts:
            self._texts[text] = self._index.masked(text)
        return self._texts[text]


def _is_public(found: Marked) -> bool:
    name = found.values.get("path") or found.values.get("name")
    is_parameter = not found.managed and found.type.startswith("aws_ssm_parameter")
    return is_parameter and str(name).startswith(read("secrets")["public_parameters"])


def _is_ordinary_parameter(found: Marked) -> bool:
    """The provider marks the value of every parameter, although most hold an id or a name."""
    plain = found.type == "aws_ssm_parameter" and found.values.get("type") in ("String", "StringList")
    return plain and not is_secret_name(str(found.values.get("name")))


@cache
def _paths(table: str, kind: str) -> list[list[str]]:
    fitting = (paths for types, paths in read("secrets")[table].items() if fnmatchcase(kind, types))
    return [path.split(".") for paths in fitting for path in paths.split()]


def _by_rules(value: Any) -> tuple[Any, list[str]]:
    return mask(value, "resource", _resource_shape)


@cache
def _resource_shape(_: str) -> Shape:
    """The gate does not judge a declared member by its name."""
    return Shape("object", dict.fromkeys(word_set("secrets", "settings"), Member("")))
