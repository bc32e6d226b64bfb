"""A client's config file, seen as its table of servers."""

import codecs
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml.error import YAMLError

from cloud_pilot.errors import ConfigError
from mcp_edge.clients import jsonc, yaml_text
from mcp_edge.clients.files import File


class Document:
    def __init__(self, file: File, sections: Sequence[Sequence[str]]) -> None:
        """The servers are in the first of `sections` that the file has, else in the last."""
        self.file = file
        self._syntax = yaml_text if file.path.suffix in (".yaml", ".yml") else jsonc
        self.render = self._syntax.render
        try:
            self._text = (file.content or b"").decode("utf-8-sig")
            self._data = self._syntax.read(self._text)
            self._section = next((keys for keys in sections if _table(self._data, keys)), sections[-1])
            self.servers: Mapping[str, Any] = _table(self._data, self._section)
        except UnicodeDecodeError:
            raise ConfigError(f"{file.path} is not UTF-8 text. Save it as UTF-8. Nothing was written.") from None
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{file.path}: {error}. Correct the file. Nothing was written.") from None

    def changed(self, entries: Mapping[str, Any]) -> bytes:
        """The content with these entries set, or removed where they are None."""
        text, newline = self._text, "\r\n" if "\r\n" in self._text else "\n"
        servers = {name: entry for name, entry in {**self.servers, **entries}.items() if entry or name not in entries}
        try:
            for name, entry in entries.items():
                keys = (*self._section, name)
                text = self._syntax.put(text, keys, entry, newline) if entry else self._syntax.remove(text, keys)
            after = self._syntax.read(text)
            exact = _table(after, self._section) == servers and self._rest(after) == self._rest(self._data)
        except (ValueError, TypeError, LookupError, YAMLError):
            exact = False
        if not exact:
            raise ConfigError(
                f"{self.file.path} cannot be edited without changing something else in it. Write its "
                f"{'.'.join(self._section)} as a plain table, without anchors or merges. Nothing was written."
            )
        return (codecs.BOM_UTF8 if (self.file.content or b"").startswith(codecs.BOM_UTF8) else b"") + text.encode()

    def _rest(self, data: Any) -> list[dict[str, Any]]:
        return [
            {key: value for key, value in _table(data, self._section[:depth]).items() if key != inner}
            for depth, inner in enumerate(self._section)
        ]


def _table(data: Any, keys: Sequence[str]) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise ValueError("it does not hold a table of settings")
    for key in keys:
        data = {} if data.get(key) is None else data[key]
        if not isinstance(data, dict):
            raise ValueError(f"{key} is not a table of servers")
    return data
