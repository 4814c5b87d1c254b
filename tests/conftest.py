import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.service_fixtures", "tests.tracking_fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real data sets, which may not be redistributed with the project."""
    folder = os.environ.get("PREFELICIT_REFERENCE_DATA")
    if not folder:
        pytest.skip("PREFELICIT_REFERENCE_DATA is not set")
    return Path(folder).resolve()
