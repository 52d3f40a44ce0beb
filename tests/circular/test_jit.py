"""The compiler's decorator, and its cache on a small copy of the package."""

import importlib
import os
import shutil
import subprocess
import sys

import pytest

from monitor.circular.core import jit, jit_cache

WORDING = tuple(f"monitor.engine.{name}" for name in ("checks", "incidents", "orders", "status"))
HEAD = "from monitor.circular.core.jit import compiled\n"
FILES = {
    "__init__.py": "",
    "plain.py": "",
    "circular/limits.py": 'WHY = "one # step"; STEP = 1  # A comment.\n',
    "engine/limits.py": "from monitor.circular.limits import STEP\n",
    "engine/callee.py": (
        f"{HEAD}from monitor.engine.limits import STEP\n@compiled\ndef f(x): return x + STEP\n"
    ),
    "engine/caller.py": (
        f"{HEAD}from monitor.engine.callee import f\n@compiled\ndef g(x): return 2 * f(x)\n"
    ),
}


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "monitor"
    (package / "circular/core").mkdir(parents=True)
    (package / "engine").mkdir()
    for module in (jit, jit_cache):
        shutil.copy(module.__file__, package / "circular/core")
    for name, text in FILES.items():
        (package / name).write_text(text)
    return package


def run(package, before=""):
    """The result of g(1) in a new process, and whether it came from the cache."""
    code = (
        f"{before}\nfrom monitor.engine.caller import g\nprint(g(1), len(g.func.stats.cache_hits))"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(package.parent / "user")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-W", "error", "-c", code]
    result, hits = subprocess.check_output(command, cwd=package.parent, env=environment).split()
    return int(result), hits == b"1"


@pytest.mark.slow
def test_a_change_to_a_constant_two_imports_away_is_never_served_stale(package):
    assert run(package) == (4, False)
    (package / "plain.py").write_text("CHANGED = True\n")
    assert run(package) == (4, True)
    (package / "circular/limits.py").write_text('WHY = "one # step"; STEP = 2  # A comment.\n')
    assert run(package) == (6, False)


@pytest.mark.slow
def test_other_words_in_an_imported_module_compile_nothing(package):
    run(package)
    reworded = '''"""New words."""\n\n# More words.\nWHY = "it's \\"one\\""; STEP = 1\n'''
    (package / "circular/limits.py").write_text(reworded)
    assert run(package) == (4, True)


def test_no_kernel_depends_on_a_check_or_on_the_words_of_an_alert(monkeypatch):
    importlib.import_module("monitor.engine.site")
    sources = {name: jit_cache._source_of(name) or "" for name in sys.modules}
    kernels = [name for name, source in sources.items() if "\n@compiled" in source]
    wording = [name for name in sources if name.startswith(WORDING) and sources[name]]
    assert "monitor.engine.model.direction" in kernels
    assert "monitor.engine.checks.offset" in wording

    before, code_of = [jit_cache._digest(name) for name in kernels], jit_cache._code_of
    monkeypatch.setattr(jit_cache, "_code_of", lambda name: code_of(name) + "x" * (name in wording))
    assert [jit_cache._digest(name) for name in kernels] == before


@pytest.mark.slow
def test_a_damaged_cache_is_replaced(package):
    run(package)
    files = list(package.glob("__pycache__/*/*/*.nb?"))
    assert files
    for path in files:
        path.write_bytes(path.read_bytes()[:40])
    assert [run(package), run(package)] == [(4, False), (4, True)]


@pytest.mark.slow
def test_without_a_writable_folder(package):
    # A file in a folder's place stops even root.
    (package / "__pycache__").touch()
    assert [run(package), run(package)] == [(4, False), (4, True)]
    shutil.rmtree(package.parent / "user")
    (package.parent / "user").touch()
    assert run(package) == (4, False)


@pytest.mark.slow
def test_a_cache_in_a_read_only_folder_is_used(package):
    run(package)
    # Permissions do not stop root, so the process itself refuses every write to the package.
    read_only = f"""
import os, sys
def refuse(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event == "os.mkdir") and str(arguments[0]).startswith({str(package)!r}):
        raise PermissionError(30, "Read-only file system")
sys.addaudithook(refuse)
"""
    assert run(package, read_only) == (4, True)
    assert list((package.parent / "user").glob("vanewatch/*/*/*.nbc"))
    # As in the image, whose user has no home either.
    shutil.rmtree(package.parent / "user")
    (package.parent / "user").touch()
    assert run(package, read_only) == (4, True)
