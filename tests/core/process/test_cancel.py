import gc
import signal
import subprocess
import sys
import threading
import weakref

from taskp.process import Cancel


def test_keeps_the_first_signal_and_is_forced_by_a_second():
    cancel = Cancel()
    assert (cancel.is_set, cancel.signal, cancel.is_forced) == (False, None, False)
    cancel.set(signal.SIGINT)
    assert (cancel.is_set, cancel.signal, cancel.is_forced) == (True, signal.SIGINT, False)
    cancel.set()
    assert (cancel.signal, cancel.is_forced) == (signal.SIGINT, True)


def test_reaches_descendants_but_not_parents():
    root = Cancel()
    child, sibling = Cancel(root), Cancel(root)
    sibling.set()
    assert not root.is_set and not child.is_set
    root.set(signal.SIGHUP)
    assert Cancel(child).signal == signal.SIGHUP
    assert not sibling.is_forced
    root.set()
    assert child.is_forced


def test_a_callback_runs_once_and_only_inside_its_block():
    parent = Cancel()
    cancel = Cancel(parent)
    calls = []
    with cancel.on_cancel(lambda: calls.append("left")):
        pass
    with cancel.on_cancel(lambda: calls.append("inside")):
        parent.set()
        assert calls == ["inside"]
        cancel.set()
    with cancel.on_cancel(lambda: calls.append("late")):
        assert calls == ["inside", "late"]


def test_wait_ends_with_its_time_or_when_another_thread_sets_the_parent():
    parent = Cancel()
    cancel = Cancel(parent)
    assert not cancel.wait(0.01)
    assert not cancel.wait(-1)
    threading.Timer(0.01, parent.set).start()
    assert cancel.wait(None)
    assert cancel.wait(0)
    assert cancel.wait(float("inf"))


def test_a_parent_does_not_keep_its_children():
    parent = Cancel()
    child = Cancel(parent)
    with child.on_cancel(child.set):
        pass
    reference = weakref.ref(child)
    del child
    gc.collect()
    assert reference() is None


def test_a_signal_handler_may_set_it_at_any_moment():
    program = """
import signal
from taskp.process import Cancel
signal.signal(signal.SIGALRM, lambda *_: cancel.set())
for moment in range(1, 300):
    cancel = Cancel()
    signal.setitimer(signal.ITIMER_REAL, moment / 2e6)
    while not cancel.wait(moment % 2):
        pass
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


def test_a_fresh_child_hears_only_of_later_requests():
    root = Cancel()
    root.set(signal.SIGTERM)
    cleanup = Cancel(Cancel(Cancel(root), fresh=True))
    calls = []
    with cleanup.on_cancel(lambda: calls.append(cleanup.signal)):
        assert not cleanup.is_set
        root.set(signal.SIGINT)
    assert calls == [signal.SIGINT]
    assert not cleanup.is_forced
    root.set(signal.SIGINT)
    assert cleanup.is_forced
