import gc
import inspect
import subprocess
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.broker import NO_DROPS, Mosquitto
from tests.programs import require
from tests.rabbitmq import RabbitMQ

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

collect_ignore = ["preloaded.py"]

_TESTS = str(Path(__file__).parent)
_PROGRAMS = {"subprocess", "Mosquitto", "RabbitMQ", "Running", "Unforked", "Forked"}
_SLOW_NAMES = {*_PROGRAMS, "sync_playwright", "make_farm", "EXCERPT"}


def _names_in(code):
    inner = [_names_in(each) for each in code.co_consts if inspect.iscode(each)]
    return set(code.co_names).union(*inner)


def _own_function(value):
    """The plain function of the tests that this wraps or is, if any."""
    if inspect.isfunction(value) or inspect.ismethod(value) or hasattr(value, "cache_info"):
        value = value.hypothesis.inner_test if hasattr(value, "hypothesis") else value
        value = inspect.unwrap(getattr(value, "__func__", value))
        if inspect.isfunction(value) and value.__code__.co_filename.startswith(_TESTS):
            return value
    return None


@cache
def _is_slow(value):
    """Whether a function of the tests starts a program or runs a farm, also through another."""
    if (function := _own_function(value)) is None:
        return False
    names = _names_in(function.__code__) - {function.__name__}
    used = list(map(function.__globals__.get, names))
    used += [vars(one).get(name) for one in used if inspect.ismodule(one) for name in names]
    return bool(names & _SLOW_NAMES) or any(map(_is_slow, filter(_own_function, used)))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that are slow by their own code or by a fixture's."""
    for item in items:
        if isinstance(item, pytest.Function):
            fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values()]
            if any(map(_is_slow, (item.function, *fixtures))):
                item.add_marker(pytest.mark.slow)


def pytest_collection():
    """Imports make a million objects and little garbage, so the collector waits."""
    gc.disable()


def pytest_collection_finish():
    """It need never walk them, and tests that make many samples need not wake it so often."""
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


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


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """An authority with a server's and a client's certificate, and one that it did not sign."""
    folder = tmp_path_factory.mktemp("keys")
    (folder / "empty.cnf").touch()
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key"]
    # As in Mosquitto's manual it has no key usage, which strict checks would refuse.
    authority = ["-addext", "basicConstraints=critical,CA:TRUE"]
    for name, extra in {
        "ca": authority,
        "server": [*signed, "-addext", "subjectAltName=IP:127.0.0.1"],
        "client": signed,
        "stranger": ["-addext", "subjectAltName=IP:127.0.0.1"],
    }.items():
        command = [require("openssl"), "req", "-config", "empty.cnf", "-x509", "-nodes", *extra]
        command += ["-newkey", "rsa:2048", "-subj", f"/CN={name}"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder
