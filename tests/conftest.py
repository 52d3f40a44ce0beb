import inspect
import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.broker import NO_DROPS, Mosquitto
from tests.rabbitmq import RabbitMQ

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

_TESTS = Path(__file__).parent
_STARTS_A_PROGRAM = re.compile(r"\b(subprocess\.|Mosquitto\(|RabbitMQ\(|Running\(|sync_playwright)")


@cache
def _starts_a_program(function):
    """Whether a function of the tests does, itself or through another."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(function) or _TESTS not in Path(inspect.getfile(function)).parents:
        return False
    source = inspect.getsource(function)
    called = [function.__globals__.get(name) for name in set(re.findall(r"\b(\w+)\(", source))]
    others = [
        each for each in called if inspect.isfunction(each) and inspect.unwrap(each) != function
    ]
    return bool(_STARTS_A_PROGRAM.search(source)) or any(map(_starts_a_program, others))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow each test that starts a server or a process, also through a fixture."""
    for item in items:
        if isinstance(item, pytest.Function):
            fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values()]
            if any(map(_starts_a_program, (item.function, *fixtures))):
                item.add_marker(pytest.mark.slow)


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
