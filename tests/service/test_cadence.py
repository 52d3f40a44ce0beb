"""Commits against a model of a broker, in made-up time."""

import random
from collections import deque

import pytest

from monitor.service.cadence import LINGER_S, Cadence

STEP_S = 0.002
SECONDS = 30


def simulate(published_s, window):
    """Commits a second, the longest queue at the broker, and the longest wait for a commit."""
    cadence, unsent, queue, held = Cadence(), deque(sorted(published_s)), deque(), []
    commits = longest_queue = longest_s = now_s = 0
    while unsent or queue or held:
        now_s += STEP_S
        while unsent and unsent[0] <= now_s:
            queue.append(unsent.popleft())
        while queue and len(held) < window:
            held.append(queue.popleft())
        longest_queue = max(longest_queue, len(queue))
        if held and not cadence.wait_s(len(held), now_s):
            cadence.committed(now_s)
            commits, longest_s, held = commits + 1, max(longest_s, now_s - held[0]), []
    return commits / SECONDS, longest_queue, longest_s


def stream(per_s, burst):
    return [index // burst * burst / per_s for index in range(per_s * SECONDS)]


def irregular(per_s):
    chance = random.Random(0)
    return [chance.uniform(0, SECONDS) for _ in range(per_s * SECONDS)]


@pytest.mark.parametrize(
    "published_s",
    [stream(50, 1), stream(50, 10), stream(50, 50), irregular(50), stream(2000, 50)],
)
def test_a_wide_window_gives_one_commit_for_each_full_wait(published_s):
    per_s, _, longest_s = simulate(published_s, window=30_000)
    assert per_s < 1.2 / LINGER_S
    assert longest_s < LINGER_S + 3 * STEP_S


@pytest.mark.parametrize(("per_s", "window"), [(50, 10), (2000, 10), (2000, 20), (200, 1)])
def test_a_narrow_window_is_kept_moving(per_s, window):
    commits_per_s, longest_queue, longest_s = simulate(stream(per_s, 1), window)
    assert commits_per_s < 1.1 * per_s / window
    assert longest_queue < 200
    assert longest_s < LINGER_S


def test_a_backlog_drains_at_the_speed_of_the_commits():
    *_, took_s = simulate([0.0] * 10_000, window=10)
    assert took_s < 1.05 * 1000 * STEP_S


def test_lone_messages_are_not_long_taken_for_a_window_of_one():
    commits_per_s, _, _ = simulate([0, 5, 10, *(10.1 + at_s for at_s in stream(50, 1))], 30_000)
    assert commits_per_s * SECONDS < 30 + 1.2 * SECONDS / LINGER_S
