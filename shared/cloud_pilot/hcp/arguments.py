"""What the tools take."""

import re
from dataclasses import dataclass
from typing import Literal

from cloud_pilot.config.hcp import SEGMENT
from cloud_pilot.config.rules import require

_SORTS = ("name", "current-run.created-at", "latest-change-at")
_LONGEST_TEXT = 500
_WORD = re.compile(r"[a-z_]{1,40}")


def _check_id(key: str, value: str, prefix: str) -> None:
    require(value.startswith(prefix) and SEGMENT.fullmatch(value), f"{key} must look like {prefix}CZcmD7eagjhyX0vN")


def _check_page(page: int, size: int) -> None:
    require(1 <= page <= 1_000_000, "page must be from 1 to 1000000")
    require(1 <= size <= 100, "pageSize must be from 1 to 100")


def _check_texts(**texts: str) -> None:
    for key, text in texts.items():
        require(len(text) <= _LONGEST_TEXT and text.isprintable(), f"{key} must be one line of up to 500 characters")


@dataclass(frozen=True)
class ListWorkspaces:
    organization: str = ""
    search_name: str = ""
    page: int = 1
    page_size: int = 20
    # Not a Literal, since choices are matched without their hyphens, and here one gives the direction.
    sort: str = ""

    def __post_init__(self) -> None:
        _check_page(self.page, self.page_size)
        _check_texts(organization=self.organization, searchName=self.search_name)
        require(
            self.sort.removeprefix("-") in _SORTS or not self.sort,
            f"sort must be {' or '.join(_SORTS)}, with a - before it for the reverse",
        )


@dataclass(frozen=True)
class OneWorkspace:
    workspace_id: str = ""
    organization: str = ""
    workspace_name: str = ""

    def __post_init__(self) -> None:
        _check_texts(organization=self.organization)
        if self.workspace_id:
            _check_id("workspaceId", self.workspace_id, "ws-")
        else:
            require(self.workspace_name, "Give workspaceId or workspaceName")
            require(SEGMENT.fullmatch(self.workspace_name), "workspaceName has only letters, digits, - and _")


@dataclass(frozen=True)
class ListRuns(OneWorkspace):
    page: int = 1
    page_size: int = 10
    status: tuple[str, ...] = ()
    status_group: Literal["non_final", "final", "discardable"] | None = None
    operation: tuple[str, ...] = ()
    search: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_page(self.page, self.page_size)
        _check_texts(search=self.search)
        for key, words, example in (("status", self.status, "errored"), ("operation", self.operation, "plan_only")):
            require(
                len(words) <= 50 and all(_WORD.fullmatch(word.lower()) for word in words),
                f"{key} takes words such as {example}, separated by commas",
            )


@dataclass(frozen=True)
class OneRun:
    run_id: str = ""

    def __post_init__(self) -> None:
        _check_id("runId", self.run_id, "run-")
