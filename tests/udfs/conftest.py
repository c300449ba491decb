import pytest

from tests.support.apart import environment_with


@pytest.fixture(scope="session")
def warehouses():
    return environment_with("warehouses") | {"DO_NOT_TRACK": "1"}
