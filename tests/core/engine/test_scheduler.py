from concurrent.futures import Future

from hypothesis import given
from hypothesis import strategies as st

from taskp import LabelledLines, Step, Template, schedule
from taskp.engine.plan_runner import dependencies


@st.composite
def graphs(draw):
    size = draw(st.integers(0, 12))
    return [draw(st.sets(st.integers(0, at - 1))) if at else set() for at in range(size)]


@given(graphs(), st.none() | st.integers(1, 4), st.randoms(use_true_random=False))
def test_an_item_starts_once_after_its_dependencies_and_within_the_limit(graph, jobs, random):
    started, ended, running = [], set(), []

    def start(item):
        assert graph[item] <= ended
        started.append(item)
        assert len(started) - len(ended) <= (jobs or len(graph))
        if random.random() < 0.3:
            return ended.add(item)
        running.append(Future())
        return running[-1]

    def end_one():
        if running:
            running.pop(random.randrange(len(running))).set_result(None)

    items = range(len(graph))
    options = {"after": graph.__getitem__, "jobs": jobs, "waiting": end_one}
    for item, _ in schedule(items, start, halted=lambda: False, **options):
        ended.add(item)
    assert (started if jobs == 1 else sorted(started)) == list(items) == sorted(ended)


def test_a_halt_reads_and_starts_nothing_more_and_waits_for_what_runs():
    items, running, ended = iter(range(100)), [], []

    def start(item):
        running.append(Future())
        return running[-1]

    def end_one():
        running.pop(0).set_result(None)

    for item, _ in schedule(items, start, halted=lambda: ended, jobs=3, waiting=end_one):
        ended.append(item)
    assert (ended, next(items)) == ([0, 1, 2], 3)


def test_lanes_become_dependencies():
    lanes = [None, (0, 0), (0, 1), (0, 1, 1, 0), (0, 1, 1, 1), (0, 1), None, (2, 0), (3, 0)]
    steps = [Step(kind="bash", template=Template.literal(""), lane=lane) for lane in lanes]
    assert dependencies(steps) == [[], [0], [0], [2], [2], [3, 4], [1, 5], [6], [7]]


@given(st.lists(st.text("ab\n", max_size=6)))
def test_labelled_lines_are_whole_however_the_bytes_arrive(pieces):
    written = []
    lines = LabelledLines("x", written.append)
    for piece in pieces:
        lines(piece.encode())
    lines.flush()
    assert all(data.startswith(b"[x] ") and data.endswith(b"\n") for data in written)
    expected = "".join(f"[x] {line}\n" for line in "".join(pieces).splitlines())
    assert b"".join(written).decode() == expected
