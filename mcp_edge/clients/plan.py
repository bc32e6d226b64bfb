"""What connect would change, and the writing of it."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mcp_edge.clients.document import Document
from mcp_edge.clients.files import File
from mcp_edge.clients.ledger import SWITCHES, Ledger, digest

HIDDEN = "(hidden)"
_SKILLS = Path(__file__).with_name("skills")

Action = Literal["add", "update", "remove", "unchanged", "replace", "keep"]
"""`replace` is of something that the user wrote or edited. `keep` leaves it as it is."""


@dataclass(frozen=True)
class Step:
    name: str
    action: Action
    file: File
    old: Any
    new: Any
    """An entry, or a skill's text."""

    @property
    def writes(self) -> bool:
        return self.action not in ("unchanged", "keep")


def server_steps(document: Document, wanted: Mapping[str, Any], ledger: Ledger) -> Iterator[Step]:
    file = document.file
    for name in dict.fromkeys((*wanted, *ledger.names(file.path))):
        old, new = document.servers.get(name), wanted.get(name)
        if new and isinstance(old, dict):
            new = new | {key: old[key] for key in SWITCHES if key in old}
        if old is not None or new is not None:
            yield _step(name, file, old, new, ledger)


def skill_steps(folder: Path, within: Path | None, ledger: Ledger) -> Iterator[Step]:
    for source in sorted(_SKILLS.glob("*/SKILL.md")):
        file = File.open(folder / source.relative_to(_SKILLS), within)
        # Git may have checked it out with other line ends.
        old = None if file.content is None else file.content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        yield _step(source.parent.name, file, old, source.read_text(encoding="utf-8"), ledger)


def _step(name: str, file: File, old: Any, new: Any, ledger: Ledger) -> Step:
    action: Action
    if old is None:
        action = "add"
    elif new is not None and digest(old) == digest(new):
        action = "unchanged"
    elif ledger.wrote(file.path, name, old):
        action = "update" if new else "remove"
    else:
        action = "replace" if new else "keep"
    return Step(name, action, file, old, new)


def diff(document: Document, step: Step) -> str:
    """Of the one entry, so that no line of another is shown. In an entry of the user's, values are hidden."""
    old = _masked(step.old, set(_texts(step.new))) if step.action == "replace" else step.old
    before = [] if old is None else document.render(step.name, old).split("\n")
    after = [] if step.new is None else document.render(step.name, step.new).split("\n")
    return "\n".join(list(difflib.unified_diff(before, after, n=len(before), lineterm=""))[3:])


def write(document: Document, servers: Sequence[Step], skills: Sequence[Step], ledger: Ledger, mode: int) -> None:
    servers, skills = [step for step in servers if step.writes], [step for step in skills if step.writes]
    contents = {step.file: step.new.encode() for step in skills}
    if servers:
        contents = {document.file: document.changed({step.name: step.new for step in servers}), **contents}
    for file in contents:
        file.check()

    def record(*, done: bool) -> None:
        ours: dict[Path, dict[str, list[Any]]] = {file.path: {} for file in contents}
        for step in (*servers, *skills):
            old = None if done or step.action == "replace" else step.old
            ours[step.file.path][step.name] = [each for each in (old, step.new) if each]
        ledger.record(ours)

    if contents:
        # Until the files are written both versions are ours, so that a failure halfway disowns nothing.
        record(done=False)
        for file, content in contents.items():
            file.write(content, mode=mode)
        record(done=True)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, str):
        yield value


def _masked(value: Any, known: set[str], depth: int = 0) -> Any:
    if isinstance(value, dict) and depth < 2:
        return {str(key): _masked(each, known, depth + 1) for key, each in value.items()}
    if isinstance(value, list) and depth < 2:
        return [_masked(each, known, depth + 1) for each in value]
    return value if isinstance(value, bool) or (isinstance(value, str) and value in known) else HIDDEN
