import signal

import pytest


@pytest.fixture(autouse=True)
def children_hear_signals():
    """pytest may have been started with `&` or nohup, and children inherit an ignored signal."""
    ignored = [n for n in (signal.SIGINT, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_IGN]
    for number in ignored:
        signal.signal(number, lambda *_: None)
    yield
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)
