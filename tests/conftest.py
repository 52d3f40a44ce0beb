import pytest
from hypothesis import settings

from tests.broker import NO_DROPS, Mosquitto
from tests.rabbitmq import RabbitMQ

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def rabbitmq(tmp_path_factory):
    """With its default settings. It takes seconds to start, so the tests share it."""
    with RabbitMQ(tmp_path_factory.mktemp("rabbitmq")) as running:
        yield running


@pytest.fixture
def broker(request, tmp_path):
    """A running broker that drops nothing: Mosquitto, or with `EACH_BROKER` also RabbitMQ."""
    if getattr(request, "param", None) == "rabbitmq":
        shared = request.getfixturevalue("rabbitmq")
        yield shared
        shared.forget_clients(tmp_path)
    else:
        with Mosquitto(tmp_path, NO_DROPS) as running:
            yield running
