"""Pages through a list that an adapter needs whole for itself, such as an organisation's accounts."""

from collections.abc import Callable, Iterator
from typing import Any

from cloud_pilot.errors import CloudError


def every_item(fetch: Callable[[str], dict[str, Any]], items: str, token: str) -> Iterator[dict[str, Any]]:
    """`fetch` takes the last page's token, which is empty at first. `items` and `token` are keys of a page."""
    seen, following = set[str](), ""
    while following not in seen:
        seen.add(following)
        page = fetch(following)
        yield from page.get(items) or ()
        if not (following := str(page.get(token) or "")):
            return
    raise CloudError(
        f"The cloud gave the same {token} twice, so its list would never end. Try again, and check any proxy.",
        code="endless_list",
    )
