"""vanewatch: a streaming wind-direction monitor for wind farms."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor.notebook import Audit, audit

__all__ = ["Audit", "audit"]


def __getattr__(name: str) -> object:
    """They load the engine, which most commands do not need."""
    if name in __all__:
        from monitor import notebook

        return getattr(notebook, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
