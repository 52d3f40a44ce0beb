"""The project's one way to compile a function with numba.

numba optimises each function and makes machine code for it, then does both again in every caller,
all the way up. Here only a function that Python calls gets that treatment, once, together with all
that it calls. This extends numba's internal classes, hence the upper bound on its version.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
from numba import config, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from monitor.circular.core.jit_cache import PACKAGE, Cache

State = NDArray[np.int64]
Floats = NDArray[np.float64]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def compiled(function: _Function, /) -> _Function: ...
@overload
def compiled(*, allocates: bool) -> Callable[[_Function], _Function]: ...
def compiled(function: Any = None, /, *, allocates: bool = False) -> Any:
    """Compile a function on first use. Division by zero gives inf or NaN, as in NumPy.

    `allocates` is for one that makes or returns an array. The others skip reference counting.
    """
    if function is None:
        return functools.partial(compiled, allocates=allocates)
    if config.DISABLE_JIT:
        return function
    options = {
        "nopython": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
    }
    return _EntryPoint(function, options)


class _EntryPoint(CPUDispatcher):  # type: ignore[misc]
    """A function as Python calls it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._callee = _Callee(
            function,
            targetoptions=options | {"no_cpython_wrapper": True},
            pipeline_class=_CalleeCompiler,
        )
        if Path(function.__code__.co_filename).is_relative_to(PACKAGE):
            self._cache = Cache(function)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """The same function as compiled code calls it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        plain_kws = {name: _plain(kind) for name, kind in kws.items()}
        return super().get_call_template(tuple(map(_plain, args)), plain_kws)

    def add_overload(self, result: Any) -> None:
        # There is no machine code to enter, but callers look the function up by its entry point.
        result = result._replace(entry_point=object())
        code = result.library.with_callees()
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, code)
        self.overloads[tuple(result.signature.args)] = result


def _plain(kind: Any) -> Any:
    """Otherwise each constant argument, and each width of integer, gets its own compiled copy."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.flags.no_compile = True
        self.state.library = _UnoptimisedCode(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _UnoptimisedCode(JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is only ever linked into a caller's."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """Each comes after one of its callers, because the linker drops code that has none."""
        return list(dict.fromkeys([self, *self._linking_libraries]))
