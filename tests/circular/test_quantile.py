import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.circular.core import quantile


def rolling(capacity, alpha):
    state = np.zeros(quantile.words(capacity), np.int64)
    quantile.init(state, capacity, alpha)
    return state


@given(
    st.lists(st.sampled_from([0.0, 1.0, 22.5]) | st.floats(0, 400), max_size=150),
    st.integers(1, 50),
    st.sampled_from([0.05, 0.2, 0.5]),
)
def test_is_at_most_one_bin_above_the_exact_quantile(scores, capacity, alpha):
    state = rolling(capacity, alpha)
    for end, score in enumerate(scores, 1):
        quantile.push(state, score)
        kept = sorted(scores[max(0, end - capacity) : end])
        rank = math.floor(alpha * (len(kept) + 1) + 1e-9)
        if rank == 0:
            assert math.isnan(quantile.value(state))
        else:
            assert kept[-rank] <= quantile.value(state) <= max(kept[-rank] * 1.036, 0.063)


@pytest.mark.parametrize("tied", [0.0, *2.0 ** np.arange(-4, 9), 1e9, math.inf])
def test_a_run_of_equal_scores_lies_under_its_own_quantile(tied):
    state = rolling(200, 0.01)
    for _ in range(300):
        quantile.push(state, tied)
        quantile.push(state, math.nan)
    assert tied <= quantile.value(state)
    assert quantile.value(state) <= max(1.036 * tied, 0.063) or tied > 400
