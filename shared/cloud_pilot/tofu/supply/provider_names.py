"""From what a person calls a provider to its source."""

import re
from collections.abc import Sequence
from functools import cache

from cloud_pilot.config.tofu import TofuProvider
from cloud_pilot.data_files import toml_beside
from cloud_pilot.tofu.hcl.sources import BUILT_IN, canonical
from cloud_pilot.tofu.model import State

_SOURCE = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}/[a-z0-9][a-z0-9-]{0,63}")


def source_of(text: str, extra: Sequence[TofuProvider]) -> str | None:
    """A bare name that nobody else claims is HashiCorp's, as it is to tofu."""
    name = text.strip().lower()
    if "/" not in name:
        listed = {provider.source.lower().partition("/")[2]: provider.source.lower() for provider in extra}
        name = listed.get(name) or _aliases().get(name) or f"hashicorp/{name}"
    return source if _SOURCE.fullmatch(source := canonical(name)) else None


def providers_in(state: State) -> dict[str, str]:
    """As `wanted`: tofu needs them to destroy what the files no longer mention."""
    named = (re.search(r'provider\["([^"]+)"\]', each.get("provider", "")) for each in state.get("resources", ()))
    return {found[1]: "" for found in named if found and found[1] != BUILT_IN}


@cache
def _aliases() -> dict[str, str]:
    return toml_beside(__file__, "aliases")
