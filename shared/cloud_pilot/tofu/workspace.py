"""A workspace, its revisions, and what a job is asked to do with one."""

from dataclasses import dataclass, field
from typing import Any, Literal

from cloud_pilot.errors import InputError
from cloud_pilot.tofu.model import Binding

PlanKind = Literal["plan", "destroy", "rollback", "import"]


@dataclass(frozen=True)
class Workspace:
    name: str
    owner: str
    """`role:NAME`, or the name of a caller who has no role."""
    created: float
    bindings: dict[str, Binding]
    """By provider configuration, with the default under "". One is added when first used, and never changed."""
    config_file: str = ""
    """That of the process which last applied it, and whose schedule checks it for drift."""
    revision: int = 0
    blob: str = ""
    """Where the latest revision is."""
    applied: int = 0
    """The revision that the cloud was last brought to. 0 before the first apply, and after a destroy."""
    applied_at: str = ""
    ever_applied: list[int] = field(default_factory=list)
    """The revisions that were applied whole, the latest first."""
    is_partly_applied: bool = False
    """Whether an apply has begun since then, and not succeeded."""
    is_rolled_back: bool = False
    """Whether the last apply that began was a rollback."""
    lineage: str = ""
    state_version: int = 0
    """Counts the jobs that may have changed the state, so that a plan can be seen to be stale."""
    applying: str = ""
    """A job that is changing things and has not saved the state yet. If it is not running, recovery is needed."""
    applying_revision: int = 0
    drift_checked: float = 0
    version: str | None = None

    def rollback_target(self, wanted: int | None) -> int:
        """By default the revision before the one in force; after a failed apply or a destroy, the last whole one."""
        listed = ", ".join(map(str, sorted(self.ever_applied)[-20:])) or "none"
        if self.is_rolled_back and not wanted:
            # Otherwise a rollback that a client sends again would reverse itself.
            how = " that has not succeeded: apply finishes it" if self.is_partly_applied else ": history shows it"
            raise InputError(
                f"This call did nothing. The last change to {self.name} was a rollback{how}. "
                f"For another, give revision. Applied so far: {listed}.",
                code="already_rolled_back",
            )
        in_force = 0 if self.is_partly_applied else self.applied
        fitting = (number for number in self.ever_applied if (number == wanted if wanted else number != in_force))
        if target := next(fitting, 0):
            return target
        what = f"Revision {wanted} was never applied whole" if wanted else "There is no earlier applied revision"
        raise InputError(f"{what}. Applied so far: {listed}.", code="not_applied")


@dataclass(frozen=True)
class Revision:
    """It holds true values, so it is stored encrypted."""

    number: int = 0
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    sensitive: list[str] = field(default_factory=list)
    """The variables that the HCL declares so."""
    providers: dict[str, str] = field(default_factory=dict)
    """Version constraints beside those in the HCL."""
    configs: dict[str, bool] = field(default_factory=dict)
    """The key of each provider block for a cloud, and whether the block names a region."""
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What each of those blocks sets, with None for a value that would have to be worked out."""
    addresses: list[str] = field(default_factory=list)

    @property
    def content(self) -> dict[str, bytes]:
        return {name: text.encode() for name, text in self.files.items()}


@dataclass(frozen=True)
class Order:
    kind: PlanKind | Literal["init", "validate", "apply", "recover", "drift"]
    revision: int
    plan: str = ""
    """For `apply` and `import`."""
    go_on: bool = False
    """Whether to apply the plan too, if policy asks for no pause."""
    unattended: bool = False
    """Nobody is there to read a plan, so only an approval is worth a pause."""
    resource: str = ""
    id: str = ""
