"""Circular statistics for streams, on river's estimator contracts, and the two batch methods.

Angles are in degrees. Any finite angle is accepted, and directions come back in [0, 360).
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.circular.batch import KernelOutliers as KernelOutliers
    from monitor.circular.batch import MedianOutliers as MedianOutliers
    from monitor.circular.batch import kernel_outliers as kernel_outliers
    from monitor.circular.batch import median_outliers as median_outliers
    from monitor.circular.batch_fit import KernelFit as KernelFit
    from monitor.circular.core.cutoffs import kappa_from_cmad as kappa_from_cmad
    from monitor.circular.core.cutoffs import von_mises_cutoff_deg as von_mises_cutoff_deg
    from monitor.circular.kernel_regression import KernelRegressor as KernelRegressor
    from monitor.circular.kernel_residual import KernelResidualDetector as KernelResidualDetector
    from monitor.circular.von_mises import VonMisesDetector as VonMisesDetector
    from monitor.circular.window import CircularWindow as CircularWindow
    from monitor.circular.wrapped_cauchy import fit_wrapped_cauchy as fit_wrapped_cauchy
    from monitor.circular.wrapped_cauchy import watson_test as watson_test

# Each name is imported on first use, so that the engine gets `core` without river and SciPy.
_MODULES = {
    "CircularWindow": "window",
    "VonMisesDetector": "von_mises",
    "KernelRegressor": "kernel_regression",
    "KernelResidualDetector": "kernel_residual",
    "median_outliers": "batch",
    "MedianOutliers": "batch",
    "kernel_outliers": "batch",
    "KernelOutliers": "batch",
    "KernelFit": "batch_fit",
    "fit_wrapped_cauchy": "wrapped_cauchy",
    "watson_test": "wrapped_cauchy",
    "kappa_from_cmad": "core.cutoffs",
    "von_mises_cutoff_deg": "core.cutoffs",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
