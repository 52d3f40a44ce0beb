from monitor.service.broker.inbox import MAX_BYTES, Inbox, Received


def arrive(inbox, count, size=10):
    for number in range(count):
        inbox.add(Received("t", bytes(size), False, 0, number + 1, 1))


def test_it_fills_by_size():
    inbox = Inbox()
    arrive(inbox, 3, size=MAX_BYTES // 4)
    assert not inbox.is_full
    arrive(inbox, 1, size=MAX_BYTES // 4)
    assert inbox.is_full
    inbox.take(1)
    assert not inbox.is_full
