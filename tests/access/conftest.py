import pytest


@pytest.fixture(scope="session")
def operations(catalog):
    """Every operation of the catalog, by `service:Name`."""
    return {
        f"{service.name}:{entry.name}": catalog.operation(service.name, entry.name)
        for service, _ in catalog.services
        for entry in catalog.entries(service.name)
    }


@pytest.fixture(scope="session")
def members(catalog, operations):
    """Every member that an operation can reach, as (service, owning shape, name, member, innermost shape)."""
    found, seen = [], set()
    for operation in operations.values():
        shapes, pending = catalog.shapes(operation.service), [operation.input, operation.output]
        while pending:
            owner = pending.pop()
            if not owner or (operation.service, owner) in seen:
                continue
            seen.add((operation.service, owner))
            pending.append(shapes(owner).item)
            for name, member in shapes(owner).members.items():
                inner = shapes(member.shape)
                for _ in range(4):
                    inner = shapes(inner.item) if inner.item else inner
                found.append((operation.service, owner, name, member, inner))
                pending.append(member.shape)
    return found


@pytest.fixture(scope="session")
def covered_by(catalog):
    """The services that a row of a data file applies to."""

    def services(key):
        return {s.name for s, _ in catalog.services if key in ("*", s.name, *map(str.lower, s.aliases))}

    return services
