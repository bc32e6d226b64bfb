import pytest

from cloud_pilot.impact.assess import assess


@pytest.fixture(scope="session")
def impact(catalog):
    return lambda call, params=None: assess("aws", catalog.operation(*call.split(":")), params or {})
