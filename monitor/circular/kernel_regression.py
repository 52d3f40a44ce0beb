"""Online linear-circular kernel regression."""

import numpy as np
from river import base

from monitor.circular._arguments import Method, check_count, is_local_linear, known, number
from monitor.circular._detector import Features
from monitor.circular.core import kernel_fit as core


class KernelRegressor(base.Regressor):
    """Predicts a direction from the wind speed, at a cost that does not depend on `memory`.

    With uᵢ = xᵢ − x and Gaussian weights Kᵢ, the fit is atan2(Σ Wᵢ sin θᵢ, Σ Wᵢ cos θᵢ), where
    Wᵢ = Kᵢ for Nadaraya-Watson, and Wᵢ = Kᵢ (Σ Kⱼuⱼ² − uᵢ Σ Kⱼuⱼ) for local linear.
    It covers speeds from 0 to 50 m/s, and gives `None` where it has too little data.

    Parameters
    ----------
    method
        "nw" for Nadaraya-Watson, or "ll" for local linear.
    memory
        The effective number of samples. Each new one shrinks the others' weights by 1/memory.
    bandwidth_mps
        The kernel's standard deviation, from 0.2. By default it is whichever of 0.2, 0.4, ... 6.4
        has the least loss 1 − cos(error) on samples that it had not yet learnt.
    speed
        The name of the feature.

    Examples
    --------
    >>> model = KernelRegressor(method="ll")
    >>> for step in range(500):
    ...     speed_mps = 4 + step % 50 / 10
    ...     model.learn_one({"wind_speed": speed_mps}, 330 + 5 * speed_mps)
    >>> round(model.predict_one({"wind_speed": 8}), 1)
    10.0
    >>> print(model.predict_one({"wind_speed": 20}))
    None
    """

    def __init__(
        self,
        method: Method = "ll",
        memory: int = 1440,
        bandwidth_mps: float | None = None,
        speed: str = "wind_speed",
    ) -> None:
        check_fit(memory, bandwidth_mps)
        self.method = method
        self.memory = memory
        self.bandwidth_mps = bandwidth_mps
        self.speed = speed
        self._state = np.zeros(core.words(), np.int64)
        core.init(self._state, memory, is_local_linear(method), bandwidth_mps or 0.0)

    def learn_one(self, x: Features, y: float | None) -> None:
        core.learn(self._state, number(x.get(self.speed)), number(y))

    # river's evaluation skips a prediction of None, whereas a NaN would spoil its metrics.
    def predict_one(self, x: Features) -> float | None:  # type: ignore[override]
        return known(core.predict(self._state, number(x.get(self.speed))))

    @property
    def current_bandwidth_mps(self) -> float:
        return core.bandwidth_mps(self._state)


def check_fit(memory: int, bandwidth_mps: float | None) -> None:
    check_count("memory", memory, least=10)
    if bandwidth_mps is not None and not core.STEP_MPS <= bandwidth_mps <= 1000:
        raise ValueError(f"bandwidth_mps must be from {core.STEP_MPS} to 1000: {bandwidth_mps!r}")
