"""What is known of a cloud before its adapter is loaded. Each has one `Cloud`, in `providers/NAME/facts.py`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cloud_pilot.probes import Probe

Form = tuple[str, str]
"""The pattern that a key's value must match, and the same in words. Many values end up in a URL."""

TEXT: Form = (r"[^\x00-\x1f]+", "one line of text")
ENV_OR_VAULT: Form = ("env|vault", "env or vault")


class Cloud(NamedTuple):
    title: str
    rank: int = 100
    """Its place in lists. With no config file, the first whose credentials are found is the default."""
    keys: Mapping[str, Form] = {}
    """The fields of `AccountConfig` that it takes, of those that not every cloud does."""
    federation_needs: Sequence[str] = ()
    """The keys that `auth: federation` cannot do without."""
    defaults: Mapping[str, Sequence[str]] = {}
    """By key, the variables that an account takes it from when its entry is silent."""
    probes: Sequence[Probe] = ()
    """Where its credentials may be. What a person has set up comes before the identity of the cluster or machine."""
    deployed_auth: Sequence[str] = ("vault",)
    """The values of `auth` that work in a deployment, which has no variables, files or login."""
    has_dotted_names: bool = False
    """Whether its operations or services have a dot in their names, which then tell the cloud of a call."""
    has_installed_specs: bool = False
    """Whether its specs come with cloud-pilot's own dependencies, and so need no download."""
    mentions: str = ""
    """A pattern for what a search query in lower case calls it, if that is more than its type."""
