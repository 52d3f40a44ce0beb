import inspect
import re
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

_TESTS = Path(__file__).parent
_STARTS_A_PROGRAM = r"subprocess\.|Mosquitto\(|RabbitMQ\(|Running\(|Unforked\(|Forked\(|sync_playwright"
_RUNS_A_FARM = r"make_farm\(|EXCERPT"
_SLOW = re.compile(rf"\b({_STARTS_A_PROGRAM}|{_RUNS_A_FARM})")


@cache
def _is_slow(function):
    """Whether a function of the tests starts a program or runs a farm, also through another."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(function) or _TESTS not in Path(inspect.getfile(function)).parents:
        return False
    source = inspect.getsource(function)
    called = [function.__globals__.get(name) for name in set(re.findall(r"\b(\w+)\(", source))]
    others = [
        each for each in called if inspect.isfunction(each) and inspect.unwrap(each) != function
    ]
    return bool(_SLOW.search(source)) or any(map(_is_slow, others))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that are slow by their own code or by a fixture's."""
    for item in items:
        if isinstance(item, pytest.Function):
            fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values()]
            if any(map(_is_slow, (item.function, *fixtures))):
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
