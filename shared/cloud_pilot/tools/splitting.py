"""Splits a JSON value into pages that each have its shape, and joins them again."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cloud_pilot import jsontext
from cloud_pilot.errors import LimitError

Path = Sequence[str | int]


class Page(NamedTuple):
    value: Any
    cut_at: Path | None
    """The path, in the whole, of the innermost list, object or string that goes on in the next page."""


def split(value: dict[str, Any], budget: int) -> list[Page]:
    """Pages of at most `budget` bytes. An item of a list is cut only if it would not fit on a page of its own."""
    splitter = _Splitter(budget)
    splitter.fill(value)
    return [*splitter.pages, Page(splitter.open[0], None)]


def join(whole: Any, page: Any, cut_at: Path) -> Any:
    """Adds the next page to `whole`, in place where it can. `cut_at` is that of the page before."""
    if isinstance(whole, str):
        return whole + page
    if cut_at:
        key = cut_at[0]
        whole[key] = join(whole[key], page.pop(key if isinstance(whole, dict) else 0), cut_at[1:])
    if isinstance(whole, dict):
        whole.update(page)
    else:
        whole.extend(page)
    return whole


def _size(value: Any) -> int:
    return len(jsontext.encode(value))


class _Splitter:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self.pages: list[Page] = []
        self.open: list[Any] = [{}]
        """The containers being filled on this page, outermost first."""
        self._path: list[str | int] = []
        self._used = self._frame = 2

    def fill(self, value: dict[str, Any] | list[Any]) -> None:
        items: Any = enumerate(value) if isinstance(value, list) else value.items()
        sized = [(key, item, _size(item), 1 if isinstance(key, int) else _size(key) + 2) for key, item in items]
        if isinstance(value, dict):
            # Counts and flags first, so that the first page has them even if a long list came before.
            sized.sort(key=lambda each: each[2] > self._budget // 8)
        for key, item, size, overhead in sized:
            if self._frame + overhead > self._budget // 4:
                raise LimitError("The result has a key too long, or is nested too deeply, to be paged. Flatten it.")
            whole_on_next_page = isinstance(key, int) or not isinstance(item, dict | list | str)
            room = self._budget - (self._frame if whole_on_next_page else self._used) - overhead
            needed = size if size <= room else overhead + self._budget // 16
            if self._used + overhead + needed > self._budget:
                self._turn(self._path)
            if self._used + overhead + size <= self._budget:
                self._add(key, item, overhead + size)
            elif isinstance(item, str):
                self._text(key, item, overhead + 2)
            else:
                self._enter(key, item, overhead + 2)

    def _add(self, key: str | int, item: Any, size: int) -> None:
        _put(self.open[-1], key, item)
        self._used += size

    def _enter(self, key: str | int, item: Any, overhead: int) -> None:
        inner: Any = [] if isinstance(item, list) else {}
        self._add(key, inner, overhead)
        self.open.append(inner)
        self._path.append(key)
        # The way to this container is on each page twice: as its keys, and in `cut_at`.
        self._frame += overhead + _size(key) + 1
        self._used += _size(key) + 1
        self.fill(item)
        self._frame -= overhead + _size(key) + 1
        self._path.pop()
        self.open.pop()

    def _text(self, key: str | int, text: str, overhead: int) -> None:
        start = 0
        while True:
            room = max(self._budget - self._used - overhead - _size(key), 0)
            piece = jsontext.start_of(text[start : start + room], room)
            self._add(key, piece, overhead + _size(piece) - 2)
            start += len(piece)
            if start == len(text):
                return
            self._turn([*self._path, key])

    def _turn(self, cut_at: Path) -> None:
        self.pages.append(Page(self.open[0], list(cut_at)))
        self.open = [type(container)() for container in self.open]
        for outer, key, inner in zip(self.open, self._path, self.open[1:], strict=False):
            _put(outer, key, inner)
        self._used = self._frame


def _put(container: Any, key: str | int, item: Any) -> None:
    if isinstance(container, list):
        container.append(item)
    else:
        container[key] = item
