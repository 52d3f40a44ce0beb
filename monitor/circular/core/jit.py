"""The project's one way to compile a function with numba.

numba's own cache is not enough here: it misses a change to a function or a constant in another
file, and it neither reads from a read-only folder nor works without a writable one.
"""

import contextlib
import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
import numpy as np
from numba import config, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

State = NDArray[np.int64]
Floats = NDArray[np.float64]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from monitor\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


@overload
def compiled(function: _Function, /) -> _Function: ...
@overload
def compiled(
    *, inner: bool = False, allocates: bool = False
) -> Callable[[_Function], _Function]: ...
def compiled(function: Any = None, /, *, inner: bool = False, allocates: bool = False) -> Any:
    """Compile a function on first use. Division by zero gives inf or NaN, as in NumPy.

    `inner` is for a function that only compiled code calls; it compiles in about half the time.
    `allocates` is for one that makes or returns an array. The others skip reference counting.
    """
    if function is None:
        return functools.partial(compiled, inner=inner, allocates=allocates)
    if config.DISABLE_JIT:
        return function
    options = {
        "nopython": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": inner,
        "_nrt": allocates,
    }
    if inner:
        return _InnerDispatcher(function, targetoptions=options)
    dispatcher = _Dispatcher(function, targetoptions=options)
    if Path(function.__code__.co_filename).is_relative_to(_PACKAGE):
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        plain_kws = {name: _plain(kind) for name, kind in kws.items()}
        return super().get_call_template(tuple(map(_plain, args)), plain_kws)


def _plain(kind: Any) -> Any:
    """Otherwise each constant argument, and each width of integer, gets its own compiled copy."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


class _InnerDispatcher(_Dispatcher):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} can only be called from compiled code")


class _Cache(FunctionCache):  # type: ignore[misc]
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
    folders.append(_PACKAGE / "__pycache__")
    with contextlib.suppress(RuntimeError):  # A container's user may have no home.
        folders.append(
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "vanewatch")
        )
    return folders


@functools.cache
def _sources_digest() -> str:
    """A hash of each file with compiled code, and of the files that those take constants from."""
    sources = {
        ".".join(path.relative_to(_PACKAGE).with_suffix("").parts): path.read_text("utf-8")
        for path in _PACKAGE.rglob("*.py")
        if path.is_file()
    }
    used = {module for module, source in sources.items() if "@compiled" in source}
    for module in list(used):
        for parent, names in _IMPORT.findall(sources[module]):
            used.update([parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))])
    text = "".join(sources[module] for module in sorted(used & sources.keys()))
    return hashlib.sha256(f"{sys.version}{numba.__version__}{text}".encode()).hexdigest()[:16]
