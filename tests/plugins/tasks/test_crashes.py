"""Concurrent commands, and kills at every step of a change, lose no task and no tick."""

import itertools
import os
import random
import shutil
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskp import TaskpError
from taskp_tasks.api import Tasks


def killed_at(step, action):
    """Do `action` in a process that gets SIGKILL just before its nth change to the disk."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    changes = itertools.count()

    def watch(event, args):
        # Every write opens its descriptor, so this also stops with a file made but not filled.
        writing = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if (writing or event in ("os.rename", "os.remove", "os.mkdir")) and next(changes) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(watch)
        action()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def ticks(tasks):
    """Each task's ticks by its title, after checking that no two copies of it disagree."""
    found = {(task.title, task.completed) for task in tasks.all()}
    found |= {(old.title, old.path.read_text().count("[x]")) for old in tasks.history(1000)}
    assert len(dict(found)) == len(found), found
    return dict(found)


def change(kind, title, chance, tasks):
    boxes = [f"step {number}" for number in range(9)]
    names = [task.name for task in tasks.all() if task.name and not task.active]
    if kind == "switch" and names:
        name = chance.choice(names)
        return lambda tasks: tasks.switch(name)
    if kind == "archive":
        return lambda tasks: tasks.archive()
    return lambda tasks: tasks.new(title, name=None if kind == "new" else title, subtasks=boxes)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(2))
def test_a_kill_at_any_step_loses_nothing(project, tasks, seed):
    chance = random.Random(seed)
    if seed % 2:  # The others begin with a task that has no name.
        tasks.new("Named", name="named", subtasks=["a", "b"])
    kinds = chance.sample(["new", "named", "archive"], 3)
    kinds.insert(kinds.index("named") + 1, "switch")
    workspace, kills = project.workspace(), 0
    for number, kind in enumerate(kinds):
        if task := tasks.current():
            tasks.done([min(task.completed + 1, len(task.subtasks))])
        action, before = change(kind, f"t{number}", chance, tasks), ticks(tasks)
        names = {task.name: task.title for task in tasks.all() if task.name}
        for step in itertools.count():
            root = shutil.copytree(project.root, project.home / f"{number}-{step}")
            copy = Tasks(workspace, root=root)
            if not killed_at(step, lambda action=action, copy=copy: action(copy)):
                break
            kills += 1
            assert before.items() <= ticks(copy).items()
            if kind != "new":
                assert all(names.get(task.name, task.title) == task.title for task in copy.all())
            # The next commands must not turn what the kill left into a loss.
            copy.new("later", name="later")
            assert before.items() <= ticks(copy).items()
        action(tasks)
    assert kills > 20


def test_ten_done_at_once_lose_no_tick(project, tasks):
    tasks.new("Ten", subtasks=[f"step {number}" for number in range(10)])
    running = [project.spawn("task", "done", str(number)) for number in range(1, 11)]
    assert [process.wait() for process in running] == [0] * 10
    assert tasks.progress().completed == 10


def test_several_new_at_once_lose_no_task(project, tasks):
    running = [project.spawn("task", "new", title) for title in "abcd"]
    assert [process.wait() for process in running] == [0] * 4
    assert sorted(ticks(tasks)) == ["Ship it", "a", "b", "c", "d"]


@pytest.mark.parametrize("seed", range(2))
def test_a_mix_of_concurrent_changes_loses_nothing(tasks, seed):
    def work(number):
        chance = random.Random(f"{seed} {number}")
        kind = chance.choice(["new", "named", "switch", "archive", "tick", "tick"])
        try:
            if kind == "tick":
                task = tasks.done([chance.randint(2, 3)])
                return task.title, task.completed
            task = getattr(change(kind, f"t{number}", chance, tasks)(tasks), "task", None)
            return task and (task.title, 0)
        except TaskpError as error:
            assert error.code == 2  # Another thread had archived it.

    with ThreadPoolExecutor(6) as pool:
        seen = list(filter(None, pool.map(work, range(60))))
    found = ticks(tasks)
    assert len(found) == len(tasks.all()) + len(tasks.history(1000))
    assert found == {
        title: max(count for other, count in [("Ship it", 1), *seen] if other == title)
        for title, _ in [("Ship it", 1), *seen]
    }
