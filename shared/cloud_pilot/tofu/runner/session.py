"""A folder in which tofu runs, confined and behind the signing proxy."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.errors import PilotError
from cloud_pilot.tofu.confinement.folders import read_back
from cloud_pilot.tofu.model import HclError, Problem, State
from cloud_pilot.tofu.proxy.permit import Permit, provider_settings
from cloud_pilot.tofu.proxy.server import SigningProxy
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.process import Ended, Event, Inbox, follow
from cloud_pilot.tofu.supply.layout import write_files
from cloud_pilot.tofu.supply.pins import Pins
from cloud_pilot.tofu.workspace import Revision

STATE_FILE = "terraform.tfstate"
_VARIABLES = {
    "TF_IN_AUTOMATION": "1",
    "TF_INPUT": "0",
    # Most of a provider's start is collecting the garbage of its schema.
    "GOGC": "400",
}
_SAID = ("refresh_complete", "apply_start", "apply_progress", "apply_complete", "apply_errored", "change_summary")


class _Checks:
    """What the proxy asks before each write. The lease comes last, as the others may take long."""

    def __init__(self, work: Assignment) -> None:
        self._work = work
        self.first: Callable[[], None] = lambda: None

    def __call__(self) -> None:
        self.first()
        self._work.job.keep_alive()


class Session:
    def __init__(
        self, work: Assignment, folder: Path, readable: list[Path], proxy: SigningProxy, checks: _Checks
    ) -> None:
        self._checks = checks
        self.folder = folder
        self.proxy = proxy
        self._work = work
        self._readable = readable
        self._env = {**proxy.prepare(folder), **_VARIABLES}

    def tofu(
        self,
        *arguments: str,
        on_event: Callable[[Event], None] | None = None,
        tick: Callable[[], None] = lambda: None,
        before_write: Callable[[], None] = lambda: None,
    ) -> Ended:
        """Runs it, whatever comes of it. Give `on_event` for a command that prints a stream of events.

        A write waits until `on_event` has had the events so far and `before_write` has returned.
        """
        work, inbox = self._work, Inbox()
        self._checks.first = lambda: inbox.after_what_was_said(before_write)

        def told(event: Event) -> None:
            if event["type"] in _SAID:
                work.course.say(work.secrets.text(event["@message"]))
            if on_event:
                on_event(event)

        command = [work.tools.tofu, *arguments]
        process = work.tools.confinement.start(command, self.folder, self._readable, self.proxy.port, self._env)
        return follow(process, inbox, work.course, told if on_event else None, tick)

    def read(self, name: str) -> bytes:
        return read_back(self.folder, name) or b""

    def check(self, ended: Ended) -> None:
        """Passes on its warnings, and raises if it failed."""
        work = self._work
        for warning in ended.warnings:
            work.run.warn(str(self._masked(warning)))
        # A provider may take a refused read for an empty answer, and go on.
        for refused in self.proxy.problems:
            work.run.warn(work.secrets.text(refused.message))
        if error := self.failure(ended):
            raise error

    def failure(self, ended: Ended) -> PilotError | None:
        if not ended.code:
            return None
        if stopped := self._work.course.stopped:
            return stopped
        problems = ended.errors or [Problem(f"OpenTofu ended with the status {ended.code}, and gave no reason.")]
        text = " ".join(problem.message for problem in problems)
        cause = next((each for each in self.proxy.problems if each.message[:60] in text), None)
        return HclError([self._masked(problem) for problem in problems], code=cause.code if cause else "tofu_failed")

    def _masked(self, problem: Problem) -> Problem:
        return replace(problem, message=self._work.secrets.text(problem.message))


@contextmanager
def session(
    work: Assignment,
    revision: Revision,
    pins: Pins,
    stored: tuple[bytes, State] = (b"", {}),
    *,
    more_files: Mapping[str, bytes] | None = None,
    writes_to: Collection[str] = (),
) -> Iterator[Session]:
    tools, config = work.tools, work.context.settings.config.tofu
    permit = Permit(work.workspace.bindings, bool(writes_to), stored[1], writes_to)
    # The proxy cannot tell which provider a request is from, so it is told only of those that are there.
    extra = [each for each in config.providers if each.source.lower() in pins["providers"]]
    checks = _Checks(work)
    with ExitStack() as stack:
        proxy = stack.enter_context(SigningProxy(work.context.gate, work.run, permit, extra, checks))
        folder = stack.enter_context(tools.confinement.new_folder())
        readable = tools.supply.lay_out(folder, revision.content, pins, work.run.deadline)
        own = {
            "cloud-pilot.auto.tfvars.json": jsontext.encode(revision.variables),
            "cloud-pilot_override.tf.json": jsontext.encode(_overrides(work, revision, pins)),
            **({STATE_FILE: stored[0]} if stored[0] else {}),
        }
        write_files(folder, {**(more_files or {}), **own})
        yield Session(work, folder, readable, proxy, checks)


def _overrides(work: Assignment, revision: Revision, pins: Pins) -> dict[str, Any]:
    """Each provider block gets the dummy keys by which the proxy knows its account."""
    given = {
        key: revision.settings.get(key, {"region": None} if has_region else {})
        for key, has_region in revision.configs.items()
    }
    # It cannot start without a block, which the files lack once its last resource is taken out of them.
    if "hashicorp/azurerm" in pins["providers"] and "azurerm" in work.workspace.bindings:
        given.setdefault("azurerm", {})
    blocks: dict[str, list[dict[str, Any]]] = {}
    for key, own in given.items():
        name, _, alias = key.partition(".")
        settings = provider_settings(key, work.workspace.bindings[key], own)
        blocks.setdefault(name, []).append({**settings, "alias": alias} if alias else settings)
    return {"provider": blocks} if blocks else {}
