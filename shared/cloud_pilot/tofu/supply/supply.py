"""Pins a revision's providers and modules once, and lays them out for each job."""

from collections.abc import Mapping
from pathlib import Path

from cloud_pilot.config.tofu import Tofu
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import InputError
from cloud_pilot.spelling import quoted
from cloud_pilot.store.formats import too_new
from cloud_pilot.store.ports import Blobs
from cloud_pilot.tofu.hcl.allowlist import allowed_sources
from cloud_pilot.tofu.hcl.sources import REGISTRY, full_address
from cloud_pilot.tofu.model import Files, HclError, Problem
from cloud_pilot.tofu.supply.layout import link_providers, write_files, write_manifest
from cloud_pilot.tofu.supply.module_tree import ModuleTree, Need, blaming
from cloud_pilot.tofu.supply.packages import Packages
from cloud_pilot.tofu.supply.pins import FORMAT, Pins, ProviderPin, package_folder
from cloud_pilot.tofu.supply.provider_names import source_of
from cloud_pilot.tofu.supply.provider_store import ProviderStore
from cloud_pilot.tofu.supply.remote_modules import RemoteModules
from cloud_pilot.tofu.supply.versions import Constraint


class Supply:
    def __init__(self, config: Tofu, cache_dir: Path, blobs: Blobs) -> None:
        self._config = config
        self._allowed = allowed_sources(config.providers)
        self._providers = ProviderStore(config, cache_dir / "tofu")
        self._packages = Packages(blobs)

    def resolve(self, files: Files, wanted: Mapping[str, str], earlier: Pins | None, deadline: Deadline) -> Pins:
        """Fetches and checks all that the files need. `wanted` adds providers, by source or name, with constraints.

        An earlier pin stays while it fits. So does that of a provider that the files no longer name, since the state
        may still hold its resources.
        """
        earlier = _readable(earlier) if earlier else Pins(v=FORMAT, providers={}, modules={})
        remote = RemoteModules(self._config, self._packages, earlier["modules"], deadline)
        tree = ModuleTree(files, self._config.providers, remote.fetch)
        for name, constraint in wanted.items():
            declared = tree.root.providers.get(name)
            if not (source := declared.source if declared else source_of(name, self._config.providers)):
                raise InputError(f"{quoted(name)} is not a provider. Give a name like aws, or hashicorp/aws.")
            self._check_allowed(source)
            address = full_address(name.strip() if "/" in name else source) or f"{REGISTRY}/{source}"
            tree.needs.setdefault(source, []).append(Need(address, "" if constraint == "latest" else constraint))
        pinned = {s: pin for s, pin in earlier["providers"].items() if s in self._allowed}
        for source, needs in tree.needs.items():
            pinned[source] = self._pin(source, needs, pinned.get(source), deadline)
        return Pins(v=FORMAT, providers=pinned, modules=tree.modules)

    def lay_out(self, folder: Path, files: Files, pins: Pins, deadline: Deadline) -> list[Path]:
        """Fills an empty folder so that tofu can plan in it. Gives the folders outside it that tofu reads and runs."""
        providers = {}
        for source, pin in _readable(pins)["providers"].items():
            self._check_allowed(source)
            installed = self._providers.folder(source, pin, deadline)
            for address in (f"{REGISTRY}/{source}", *pin.get("addresses", ())):
                providers[address] = pin["version"], installed
        write_files(folder, files)
        for key, module in pins["modules"].items():
            if "package" in module:
                deadline.check()
                write_files(folder / package_folder(key), self._packages.load(module["package"]["digest"]))
        write_manifest(folder, pins["modules"])
        link_providers(folder, providers)
        return sorted({installed for _, installed in providers.values()})

    def _pin(self, source: str, needs: list[Need], earlier: ProviderPin | None, deadline: Deadline) -> ProviderPin:
        limiting = [need for need in needs if need.constraint]
        first = (limiting or needs)[0]
        others = [f"{need.file}:{need.line}" if need.file else "`providers`" for need in limiting[1:]]
        also = f" (also constrained by {', '.join(others[:5])}{' and more' * (len(others) > 5)})" if others else ""
        with blaming(f"provider {source}{also}", first.file, first.line):
            constraint = Constraint(*(need.constraint for need in limiting))
            is_kept = earlier and constraint.allows(earlier["version"])
            pin = earlier.copy() if earlier and is_kept else self._providers.pin(source, constraint, deadline)
        addresses = {need.address for need in needs}.union(earlier.get("addresses", ()) if earlier else ())
        pin["addresses"] = sorted(addresses - {f"{REGISTRY}/{source}"})
        return pin

    def _check_allowed(self, source: str) -> None:
        if source not in self._allowed:
            problem = Problem(f"The provider {source} is not allowed. The operator can add it to tofu.providers.")
            raise HclError([problem], code="hcl_refused")


def _readable(pins: Pins) -> Pins:
    if pins["v"] != FORMAT:
        raise too_new("This workspace's list of providers and modules")
    return pins
