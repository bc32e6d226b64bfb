"""Puts on the first page of a large change what it takes to decide on it."""

from typing import Any

from cloud_pilot.tools.splitting import Page, split

_EXAMPLES = 2
_STEPS = ("changes", "rollback")


def pages_of(body: dict[str, Any], budget: int, *, has_summary: bool) -> list[Page]:
    """Beside a summary, the script's result and a few of the changes come first, and the other steps on later pages."""
    changes = body.get("changes", [])
    if not has_summary or len(changes) <= _EXAMPLES:
        return split(body, budget)
    first = {key: value for key, value in body.items() if key not in _STEPS} | {"changes": changes[:_EXAMPLES]}
    rest = {key: body[key] for key in _STEPS if key in body} | {"changes": changes[_EXAMPLES:]}
    *leading, last = split(first, budget)
    return [*leading, Page(last.value, ["changes"]), *map(_after_examples, _changes_first(split(rest, budget)))]


def _changes_first(pages: list[Page]) -> list[Page]:
    """A page must have the key at which the one before was cut, even if `rollback` has filled it."""
    pages[0].value.setdefault("changes", [])
    return pages


def _after_examples(page: Page) -> Page:
    match page.cut_at:
        case ["changes", int(index), *within]:
            return Page(page.value, ["changes", index + _EXAMPLES, *within])
    return page
