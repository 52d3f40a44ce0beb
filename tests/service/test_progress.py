import math

import pytest

from monitor.service.broker.progress import LOST_AFTER_S, MESSAGES_PER_ECHO, Progress


@pytest.fixture
def level():
    progress = Progress(every_s=30, now_s=0)
    assert progress.due(0) == "echo"
    progress.echo_sent(0)
    progress.echo_processed(0)
    return progress


def ping(progress, now_s):
    progress.ping_sent(now_s)
    progress.ping_answered()


def test_a_quiet_line_costs_one_ping_in_each_period(level):
    assert (level.due(29), level.due(30)) == (None, "ping")
    ping(level, 30)
    assert (level.level_at_s, level.due(59)) == (30, None)


def test_a_ping_that_overtakes_a_backlog_proves_nothing(level):
    for second in range(1, 61):
        for _ in range(MESSAGES_PER_ECHO):
            level.arrived()
        level.processed(MESSAGES_PER_ECHO, second)
        assert level.due(second) == "echo"
        level.echo_sent(second)
        ping(level, second)
    assert (level.level_at_s, level.lag_s(60)) == (0, 59)
    level.echo_processed(20)
    assert (level.level_at_s, level.lag_s(60)) == (20, 39)


def test_an_echo_that_is_dropped_is_given_up_on_a_quiet_line():
    progress = Progress(every_s=1, now_s=0)
    progress.echo_sent(0)
    ping(progress, 1)
    assert progress.level_at_s == -math.inf
    ping(progress, LOST_AFTER_S)
    assert (progress.level_at_s, progress.lost_echoes, progress.lag_s(99)) == (LOST_AFTER_S, 1, 0)
