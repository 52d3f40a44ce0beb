import math

from monitor.service.broker.inbox import MAX_BYTES, Inbox, Received


def arrive(inbox, count, size=10):
    for number in range(count):
        inbox.add(Received("t", bytes(size), False, 0, number + 1, 1))


def settle(inbox):
    inbox.acknowledged(len(inbox.take(MAX_BYTES)))


def test_a_full_window_ahead_of_the_answer_means_a_backlog():
    inbox = Inbox()
    for _ in range(3):
        inbox.pinged()
        arrive(inbox, 20)
        inbox.ping_answered()
        settle(inbox)
    assert inbox.level_at_s == -math.inf
    inbox.pinged()
    arrive(inbox, 19)
    inbox.ping_answered()
    settle(inbox)
    assert inbox.level_at_s > 0


def test_it_is_not_level_until_what_came_before_the_answer_is_taken():
    inbox = Inbox()
    arrive(inbox, 20)
    settle(inbox)
    inbox.pinged()
    arrive(inbox, 2)
    inbox.ping_answered()
    assert len(inbox.take(1)) == 1
    assert inbox.level_at_s == -math.inf
    inbox.take(1)
    assert inbox.level_at_s > 0


def test_it_fills_by_size():
    inbox = Inbox()
    arrive(inbox, 3, size=MAX_BYTES // 4)
    assert not inbox.is_full
    arrive(inbox, 1, size=MAX_BYTES // 4)
    assert inbox.is_full
    inbox.take(1)
    assert not inbox.is_full
