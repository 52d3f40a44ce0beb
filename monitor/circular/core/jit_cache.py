"""The cache of compiled code.

numba's own is not enough here: it misses a change to a function or a constant in another file, and
it neither reads from a read-only folder nor works without a writable one.
"""

import contextlib
import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import config
from numba.core.caching import FunctionCache, IndexDataCacheFile

PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from monitor\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


class Cache(FunctionCache):  # type: ignore[misc]
    """Reads from the first folder that has the code, and writes to the first that takes it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # The base class would look for a writable folder now, and fail without one.
        self._py_func = function
        self._impl = self._impl_class.__new__(self._impl_class)
        self._cache_path = str(_cache_folders()[0])
        name = f"{function.__module__}.{function.__name__}"
        self._files = {
            folder: IndexDataCacheFile(str(folder), f"{name}-{_sources_digest()}", None)
            for folder in _cache_folders()
        }
        self._name = name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        key = self._index_key(sig, target_context.codegen())
        for file in self._files.values():
            # A file that is unreadable, or was cut short by a power failure, is a miss.
            with contextlib.suppress(Exception):
                # Two processes that save different signatures at once can swap their files.
                saved_key, code = file.load(key)
                if saved_key == key:
                    return self._impl.rebuild(target_context, code)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if data.library.has_dynamic_globals:
            return
        key = self._index_key(sig, data.codegen)
        for folder, file in self._files.items():
            with contextlib.suppress(Exception):
                folder.mkdir(parents=True, exist_ok=True)
                for old in folder.glob(f"{self._name}-*.nb?"):
                    if _sources_digest() not in old.name:
                        old.unlink(missing_ok=True)
                file.save(key, (key, self._impl.reduce(data)))
                return


@functools.cache
def _cache_folders() -> list[Path]:
    folders = [Path(config.CACHE_DIR)] if config.CACHE_DIR else []
    folders.append(PACKAGE / "__pycache__")
    with contextlib.suppress(RuntimeError):  # A container's user may have no home.
        folders.append(
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "vanewatch")
        )
    return folders


@functools.cache
def _sources_digest() -> str:
    """A hash of each file with compiled code, and of the files that those take constants from."""
    sources = {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path.read_text("utf-8")
        for path in PACKAGE.rglob("*.py")
        if path.is_file()
    }
    used = {module for module, source in sources.items() if "@compiled" in source}
    for module in list(used):
        for parent, names in _IMPORT.findall(sources[module]):
            used.update([parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))])
    text = "".join(sources[module] for module in sorted(used & sources.keys()))
    return hashlib.sha256(f"{sys.version}{numba.__version__}{text}".encode()).hexdigest()[:16]
