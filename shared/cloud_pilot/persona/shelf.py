"""The guides and workflows that the persona's settings leave on."""

from functools import cache
from typing import NamedTuple

from cloud_pilot import clouds
from cloud_pilot.config.model import Persona
from cloud_pilot.data_files import read_toml
from cloud_pilot.persona.texts import CLOUDS, FOLDER, prose

CLOUD_NAMES = {name: cloud.title for name, cloud in clouds.CLOUDS.items()}


class Workflow(NamedTuple):
    name: str
    title: str
    when: list[str]
    prompt: bool = False
    needs_tofu: bool = False

    def text(self, cloud: str) -> str:
        """The steps, which hold on any cloud, and then that cloud's own calls."""
        part = CLOUDS / cloud / f"{self.name}.md"
        sections = [f"# {self.title}", prose(FOLDER / "workflows" / part.name)]
        if part.exists():
            sections += [f"## On {CLOUD_NAMES[cloud]}", prose(part)]
        sections.append(prose(FOLDER / "workflows" / "closing.md").replace("CLOUD", cloud))
        return "\n\n".join(sections)


def workflows(persona: Persona, *, has_tofu: bool = True) -> dict[str, Workflow]:
    flows = _workflows() if persona.enabled and persona.enable_prompts else {}
    return flows if has_tofu else {name: flow for name, flow in flows.items() if not flow.needs_tofu}


def guided_clouds(persona: Persona) -> tuple[str, ...]:
    return clouds_with_guides() if persona.enabled and persona.enable_resources else ()


@cache
def clouds_with_guides() -> tuple[str, ...]:
    return tuple(cloud for cloud in CLOUD_NAMES if (CLOUDS / cloud / "guide.md").exists())


def guide_title(cloud: str) -> str:
    return f"Working on {CLOUD_NAMES[cloud]}: design, defaults and traps"


def guide(cloud: str) -> str:
    return prose(CLOUDS / cloud / "guide.md")


@cache
def _workflows() -> dict[str, Workflow]:
    listed = read_toml(FOLDER / "workflows.toml")
    return {name: Workflow(name, **entry) for name, entry in listed.items()}
