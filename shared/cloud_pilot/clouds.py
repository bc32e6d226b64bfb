"""The clouds, by the `type` that the configuration gives them: each package in `providers` that has a `facts.py`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cloud_pilot.cloud_facts import Cloud


def _described() -> dict[str, Cloud]:
    """Every start does this, so a cloud's `__init__.py` and `facts.py` import nothing of its adapter or SDK."""
    names = sorted(
        each.name for each in Path(__file__).with_name("providers").iterdir() if (each / "facts.py").exists()
    )
    clouds = {name: import_module(f"cloud_pilot.providers.{name}.facts").CLOUD for name in names}
    return dict(sorted(clouds.items(), key=lambda each: each[1].rank))


CLOUDS = _described()

if TYPE_CHECKING:
    Provider = str
else:
    Provider = Literal[tuple(CLOUDS)]
