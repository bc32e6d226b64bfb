"""The guides and workflows that the persona's settings leave on."""

import tomllib
from functools import cache
from typing import NamedTuple

from cloud_pilot.config.model import Persona
from cloud_pilot.persona.texts import CLOUDS, FOLDER, prose

CLOUD_NAMES = {
    "aws": "AWS",
    "azure": "Azure",
    "gcp": "Google Cloud",
    "alibaba": "Alibaba Cloud",
    "huawei": "Huawei Cloud",
}


class Workflow(NamedTuple):
    name: str
    title: str
    when: list[str]
    prompt: bool = False

    def text(self, cloud: str) -> str:
        """The steps, which hold on any cloud, and then that cloud's own calls."""
        part = CLOUDS / cloud / f"{self.name}.md"
        sections = [f"# {self.title}", prose(FOLDER / "workflows" / part.name)]
        if part.exists():
            sections += [f"## On {CLOUD_NAMES[cloud]}", prose(part)]
        sections.append(prose(FOLDER / "workflows" / "closing.md").replace("CLOUD", cloud))
        return "\n\n".join(sections)


def workflows(persona: Persona) -> dict[str, Workflow]:
    return _workflows() if persona.enabled and persona.enable_prompts else {}


def has_guides(persona: Persona) -> bool:
    return persona.enabled and persona.enable_resources


def guide_title(cloud: str) -> str:
    return f"Working on {CLOUD_NAMES[cloud]}: design, defaults and traps"


def guide(cloud: str) -> str:
    return prose(CLOUDS / cloud / "guide.md")


@cache
def _workflows() -> dict[str, Workflow]:
    listed = tomllib.loads((FOLDER / "workflows.toml").read_text(encoding="utf-8"))
    return {name: Workflow(name, **entry) for name, entry in listed.items()}
