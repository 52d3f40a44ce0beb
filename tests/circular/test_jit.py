"""The compiler's decorator, and its cache on a small copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from monitor.circular.core import jit, jit_cache
from monitor.circular.core.jit import compiled

HEAD = "from monitor.circular.core.jit import compiled\n"
FILES = {
    "limits.py": "STEP = 1\n",
    "callee.py": f"{HEAD}from monitor.limits import STEP\n@compiled\ndef f(x): return x + STEP\n",
    "caller.py": f"{HEAD}from monitor.callee import f\n@compiled\ndef g(x): return 2 * f(x)\n",
    "plain.py": "",
    "__init__.py": "",
}


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "monitor"
    (package / "circular/core").mkdir(parents=True)
    for module in (jit, jit_cache):
        shutil.copy(module.__file__, package / "circular/core")
    for name, text in FILES.items():
        (package / name).write_text(text)
    return package


def run(package):
    """The result of g(1) in a new process, and whether it came from the cache."""
    code = "from monitor.caller import g; print(g(1), len(g.stats.cache_hits))"
    environment = os.environ | {"XDG_CACHE_HOME": str(package.parent / "user")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-W", "error", "-c", code]
    result, hits = subprocess.check_output(command, cwd=package.parent, env=environment).split()
    return int(result), hits == b"1"


def test_only_a_change_to_compiled_code_or_its_constants_empties_the_cache(package):
    assert run(package) == (4, False)
    (package / "plain.py").write_text("CHANGED = True\n")
    assert run(package) == (4, True)
    (package / "callee.py").write_text(FILES["callee.py"].replace("x + STEP", "x + 2 * STEP"))
    assert run(package) == (6, False)
    (package / "limits.py").write_text("STEP = 2\n")
    assert run(package) == (10, False)
    assert len(list(package.glob("__pycache__/*caller*.nbi"))) == 1


def test_a_damaged_cache_is_replaced(package):
    run(package)
    for path in package.glob("__pycache__/*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    assert [run(package), run(package)] == [(4, False), (4, True)]


def test_without_a_writable_folder(package):
    # A file in a folder's place stops even root.
    (package / "__pycache__").touch()
    assert [run(package), run(package)] == [(4, False), (4, True)]
    shutil.rmtree(package.parent / "user")
    (package.parent / "user").touch()
    assert run(package) == (4, False)


def test_a_cache_in_a_read_only_folder_is_used(package):
    run(package)
    Path.chmod(package / "__pycache__", 0o555)
    assert run(package) == (4, True)


def test_a_callee_shared_by_two_callers_is_compiled_once_and_can_allocate():
    @compiled(allocates=True)
    def ones(count):
        return np.ones(count)

    @compiled(allocates=True)
    def total(count):
        return ones(count).sum()

    @compiled(allocates=True)
    def both():
        return total(2) + len(ones(3)) + total(np.int32(4))

    assert (both(), total(5), len(ones(6))) == (9, 5, 6)
    assert len(total._callee.signatures) == len(ones._callee.signatures) == 1
