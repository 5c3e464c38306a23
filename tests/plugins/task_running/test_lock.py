import os
import signal

HOLD = "echo start >>marks; until test -e go; do sleep 0.01; done; echo end >>marks"


def test_the_second_run_waits_and_says_who_holds_the_lock(skills, project):
    head = 'lock: "db-{{env}}"\ninputs: [{name: env, default: prod}]'
    skills.add("holder", head, HOLD)
    skills.add("other", head, "echo {{env}} >>marks")
    first = project.spawn("run", "holder")
    project.wait_for(lambda: skills.marks)
    second = project.spawn("run", "other")
    assert b'waiting for the lock "db-prod", held by holder (tskp_' in second.stderr.readline()
    assert skills.run("other", {"env": "test"}).ok
    project.write("go", "")
    assert (first.wait(), second.wait()) == (0, 0)
    assert skills.marks == ["start", "test", "end", "prod"]


def test_children_share_the_lock_and_take_turns(skills):
    alone = "mkdir busy; sleep 0.05; rmdir busy; echo child >>marks"
    skills.add("child", "lock: db", alone)
    skills.add("between", "", "taskp run child")
    skills.add(
        "s", "lock: db\nneeds: child", "@parallel|taskp run child", "@parallel|taskp between"
    )
    assert (skills.run("s").ok, skills.marks) == (True, ["child"] * 3)


def test_after_a_kill_the_lock_lasts_as_long_as_the_step_that_was_running(skills, project):
    server = "sleep 300 >/dev/null 2>&1 & echo $! >server"
    skills.add("holder", "lock: db", server, f"trap '' TERM HUP; {HOLD}")
    skills.add("other", "lock: db", "echo other >>marks")
    first = project.spawn("run", "holder")
    project.wait_for(lambda: skills.marks)
    try:
        first.kill()
        first.wait()
        second = project.spawn("run", "other")
        assert b"held by what is left of holder" in second.stderr.readline()
        project.write("go", "")
        assert (second.wait(), skills.marks) == (0, ["start", "end", "other"])
    finally:
        project.write("go", "")
        os.kill(int((project.root / "server").read_text()), signal.SIGKILL)


def test_a_signal_ends_the_wait_and_nothing_runs(skills, project):
    skills.add("s", "lock: true\nhooks: {after: echo after >>marks}", HOLD)
    project.spawn("run", "s")
    project.wait_for(lambda: skills.marks)
    second = project.spawn("run", "s")
    second.stderr.readline()
    second.terminate()
    assert (second.wait(), skills.marks) == (-signal.SIGTERM, ["start"])
