"""The client together with the daemon."""

import json
import os
import re
import signal

import pytest

pytestmark = pytest.mark.usefixtures("daemon")


def test_a_warm_call_reuses_the_server_and_imports_no_sdk(project, fake):
    fake.define()
    assert project.run("fake:count").out == "1\n"
    warm = project.run("fake:count", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert warm.out == "2\n"
    imported = set(re.findall(r"\| +([\w.]+)$", warm.err, re.MULTILINE))
    assert "taskp_daemon.protocol" in imported
    assert not imported & {"mcp", "asyncio", "anyio", "pydantic", "httpx2", "msgspec"}
    assert project.run("daemon", "ping", "fake", env={"TASKP_TRUST": "1"}).out.startswith(
        "fake listed 17 tools in "
    )
    assert len(fake.seen("start")) == 1


def test_no_project_gets_anothers_server_or_key(project, fake):
    fake.define(more='env = { KEY = "${KEY}" }', at=project.home)
    other = project.write("other/x", "").parent
    mine = fake.run("fake:pid", env={"KEY": "one", "UNRELATED": "1"}).output
    assert fake.run("fake:pid", env={"KEY": "one"}).output == mine
    assert fake.run("fake:pid", env={"KEY": "one"}, cwd=other).output != mine
    assert json.loads(fake.run("fake:env", env={"KEY": "two"}).output)["KEY"] == "two"


def test_a_directory_that_was_made_anew_gets_a_new_server(project, fake):
    fake.define(at=project.home)
    fake.run("fake:where")
    project.root.rmdir()
    project.root.mkdir()
    assert fake.run("fake:where").output == f"{project.root}\n"


def test_pool_false_keeps_a_server_out_of_the_daemon(project, fake):
    fake.define(more="pool = false")
    assert [fake.run("fake:count").output for _ in range(2)] == ["1\n", "1\n"]
    assert project.run("daemon", "status").code == 1


def test_a_server_that_died_while_idle_or_was_refreshed_starts_again(project, fake):
    fake.define(at=project.home)
    os.kill(int(fake.run("fake:pid").output), signal.SIGKILL)
    done = project.run("fake:count")
    assert (done.out, "fake exited; restarting" in done.err) == ("1\n", True)
    project.run("mcp", "refresh")
    assert fake.run("fake:count").output == "1\n"


def test_killing_the_daemon_during_a_call_is_loud_and_leaves_no_server(project, fake):
    fake.define("stubborn")
    process = project.spawn("fake:hang")
    project.wait_for(lambda: fake.seen("tools/call"))
    os.kill(project.run("daemon", "status", "--json").json["pid"], signal.SIGKILL)
    assert b"may or may not have run" in process.communicate(timeout=60)[1]
    assert (process.returncode, len(fake.seen("tools/call"))) == (1, 1)
    project.wait_for(lambda: not fake.alive())


def test_ctrl_c_reaches_the_server_through_the_daemon(project, fake):
    fake.define()
    process = project.spawn("fake:hang")
    project.wait_for(lambda: fake.seen("tools/call"))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    project.wait_for(lambda: fake.seen("notifications/cancelled") and not fake.alive())


def test_agent_runs_share_one_warm_litellm(project, fake, model):
    model.configure(project, "litellm")
    project.skill("ask", "---\ndescription: d\nmode: agent\n---\nGo.")
    model.script("one", "two")
    assert [fake.run("ask").output.strip() for _ in range(2)] == ["one", "two"]
    counters = project.run("daemon", "status", "--json").json["counters"]
    assert (counters["opened"], counters["reused"], counters["closed"]) == (1, 1, 0)
