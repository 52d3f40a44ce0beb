import pytest
from hypothesis import settings

from tests.broker import NO_DROPS, Mosquitto

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def broker(tmp_path):
    """A running Mosquitto that drops nothing."""
    with Mosquitto(tmp_path, NO_DROPS) as running:
        yield running
