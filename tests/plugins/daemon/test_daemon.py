"""The daemon, hosting a service that a test plugin offers."""

import os
import signal
import socket
import stat
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from taskp import Service, TaskpError, hookimpl
from taskp.process import Cancel
from taskp.services import open_service

PLUGIN = """
    import json, os, pathlib
    from contextlib import closing
    import click
    from taskp import Command, Service, TaskpError, hookimpl
    from taskp.process import Cancel
    from taskp.services import open_service

    class Counter:
        def __init__(self, settings):
            if settings.get("faulty"):
                raise TaskpError("cannot open")
            self.calls = 0

        def call(self, request, cancel):
            self.calls += 1
            home = pathlib.Path.home()
            with open(home / "calls", "a") as file:
                print(request, file=file)
            while request == "wait" and not (home / "go").exists():
                if cancel.wait(0.01):
                    (home / "cancelled").touch()
                    raise TaskpError("cancelled")
            if request == "fail":
                raise TaskpError("no luck", code=4, hint="try later.")
            if request == "crash":
                raise KeyError("oops")
            yield {"pid": os.getpid(), "calls": self.calls, "env": dict(os.environ)}

        def close(self):
            pass

    @click.command()
    @click.argument("requests", nargs=-1)
    @click.option("--settings", default="{}")
    @click.pass_obj
    def poke(workspace, requests, settings):
        with closing(open_service(workspace, "counter", json.loads(settings))) as session:
            for request in requests or ["hello"]:
                if request == "pause":
                    pathlib.Path("paused").touch()
                    input()
                else:
                    (reply,) = session.call(request, Cancel())
        print(json.dumps(reply | {"hosted": reply["pid"] != os.getpid()}))

    @hookimpl
    def taskp_services():
        yield Service(name="counter", open=Counter)

    @hookimpl
    def taskp_commands():
        yield Command(name="poke", help="", command=poke)
"""


@pytest.fixture(autouse=True)
def plugin(project):
    del project.env["TASKP_NO_DAEMON"]
    yield project.plugin("counter", PLUGIN)
    project.close()
    project.run("daemon", "stop")


def status(project):
    return project.run("daemon", "status", "--json").json


def calls(project):
    path = project.home / "calls"
    return path.read_text().split() if path.exists() else []


def wait_for_exit(project, pid):
    def has_ended():
        try:
            # Its sockets stay open until its last thread has gone.
            process = psutil.Process(pid)
            return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
        except psutil.NoSuchProcess:
            return True

    project.wait_for(has_ended)


def test_it_starts_on_first_need_without_the_callers_keys_and_keeps_sessions(project):
    assert status(project)["running"] is False
    first = project.run("poke", env={"API_KEY": "secret"}).json
    second = project.run("poke").json
    assert (first["hosted"], second["pid"], second["calls"]) == (True, first["pid"], 2)
    assert "API_KEY" not in second["env"]
    assert project.run("poke", "--settings", '{"label": "b", "key": "secret"}').json["calls"] == 1

    state = status(project)
    assert (state["pid"], state["health"]) == (first["pid"], "ok")
    assert [(c["label"], c["state"], c["calls"]) for c in state["connections"]] == [
        ("", "idle", 2),
        ("b", "idle", 1),
    ]
    assert [state["counters"][name] for name in ("opened", "reused", "calls")] == [2, 1, 3]
    assert "secret" not in str(state)
    path = Path(state["socket"])
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]
    assert "counter" in project.run("daemon", "status").out
    assert project.run("daemon", "ping").code == 0


@pytest.mark.parametrize("env", [{"CI": "true"}, {"TASKP_NO_DAEMON": "1"}])
def test_it_does_not_start_where_it_is_unwanted(project, env):
    assert project.run("poke", env=env).json["hosted"] is False
    assert project.run("daemon", "ping").code == 1


def test_stop_holds_until_the_next_start(project):
    pid = project.run("poke").json["pid"]
    project.run("daemon", "stop")
    wait_for_exit(project, pid)
    assert project.run("poke").json["hosted"] is False
    assert "it was stopped" in project.run("daemon", "status").out
    project.run("daemon", "start")
    assert project.run("poke").json["hosted"] is True
    project.run("daemon", "restart", "--log-level", "info")
    assert project.run("poke").json["calls"] == 1
    assert project.run("daemon", "logs", "-n", "1").out.endswith("INFO counter: opened\n")


def test_ten_clients_at_once_share_one_daemon_and_no_session(project):
    clients = [project.spawn("poke", "wait") for _ in range(10)]
    project.wait_for(lambda: len(calls(project)) == 10, 120)
    state = status(project)
    assert [c["state"] for c in state["connections"]] == ["lent"] * 10
    (project.home / "go").touch()
    for client in clients:
        assert f'"pid": {state["pid"]}, "calls": 1'.encode() in client.communicate(timeout=60)[0]


def test_a_kill_between_calls_is_survived_with_a_warning(project):
    client = project.spawn("poke", "one", "pause", "two")
    project.wait_for("paused")
    os.kill(pid := status(project)["pid"], signal.SIGKILL)
    wait_for_exit(project, pid)
    out, err = client.communicate(b"\n", 60)
    assert (b'"hosted": true' in out, b"session restarts" in err) == (True, True)
    assert calls(project) == ["one", "two"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_call_that_was_cut_off_fails_and_is_not_sent_again(project, number):
    client = project.spawn("poke", "wait")
    project.wait_for(lambda: calls(project))
    os.kill(pid := status(project)["pid"], number)
    assert b"the daemon ended during the call" in client.communicate(timeout=60)[1]
    wait_for_exit(project, pid)
    assert (client.returncode, calls(project)) == (1, ["wait"])
    assert project.run("poke").json["hosted"] is True


def test_an_upgrade_brings_a_new_daemon_and_lets_a_call_in_the_old_one_finish(project, plugin):
    client = project.spawn("poke", "wait")
    project.wait_for(lambda: calls(project))
    old = status(project)["pid"]
    plugin.write_text(plugin.read_text().replace("self.calls = 0", "self.calls = 100"))
    assert status(project)["health"] == "outdated"
    new = project.run("poke").json
    assert (new["hosted"], new["calls"]) == (True, 101)
    (project.home / "go").touch()
    assert f'"pid": {old},'.encode() in client.communicate(timeout=60)[0]
    wait_for_exit(project, old)
    assert status(project)["pid"] == new["pid"]


def test_a_client_that_vanishes_cancels_its_call_and_its_session_is_not_lent_again(project):
    client = project.spawn("poke", "wait")
    project.wait_for(lambda: calls(project))
    client.kill()
    project.wait_for((project.home / "cancelled").exists)
    assert project.run("poke").json["calls"] == 1


def test_errors_cross_the_socket(project):
    failed = project.run("poke", "fail")
    assert (failed.code, failed.err) == (4, "error: no luck\nhint: try later.\n")
    assert project.run("poke", "--settings", '{"faulty": true}').err == "error: cannot open\n"
    assert "KeyError: 'oops'" in project.run("poke", "crash").err
    assert "Traceback" in project.run("daemon", "logs").out


def test_idle_sessions_are_closed_and_an_idle_daemon_exits(project):
    settings = '[daemon]\nidle_seconds = 3\nconnection_seconds = 1\nlog_level = "info"'
    project.config(settings, at=project.home)
    wait_for_exit(project, project.run("poke").json["pid"])
    *_, closed, left = project.run("daemon", "logs").out.splitlines()
    assert (closed.endswith("counter: closed"), left.endswith("leaving: idle")) == (True, True)
    assert not os.path.exists(status(project)["socket"])


def test_a_caller_behind_another_proxy_is_not_served(project):
    project.run("daemon", "start")
    assert project.run("poke", env={"https_proxy": "http://127.0.0.1:1"}).json["hosted"] is False


def test_a_socket_in_a_directory_that_others_can_open_is_not_used(project, tmp_path_factory):
    state = tmp_path_factory.mktemp("s")
    project.env["XDG_STATE_HOME"] = str(state)
    path = Path(status(project)["socket"])
    if not path.is_relative_to(state):
        pytest.skip("the temporary directory's path is too long for a socket")
    path.parent.mkdir(parents=True)
    path.parent.chmod(0o777)
    with socket.create_server(str(path), family=socket.AF_UNIX):
        done = project.run("poke")
    assert (done.json["hosted"], "only you can open" in done.err) == (False, True)


def test_a_plugin_that_is_not_installed_keeps_its_service(project):
    class Local:
        @hookimpl
        def taskp_services(self):
            yield Service(name="local", open=lambda settings: self)

        def call(self, request, cancel):
            raise TaskpError(f"in {os.getpid()}")

        def close(self):
            pass

    workspace = project.workspace(plugins={"local": Local()})
    with (
        closing(open_service(workspace, "local", {})) as session,
        pytest.raises(TaskpError, match=f"in {os.getpid()}"),
    ):
        list(session.call({}, Cancel()))
    assert status(project)["running"] is False


def test_a_frozen_daemon_fails_a_call_and_a_slow_one_does_not(project):
    slow = project.spawn("poke", "wait")
    project.wait_for(lambda: calls(project))
    other = {"XDG_STATE_HOME": str(project.home / "other")}
    client = project.spawn("poke", "wait", env=other)
    project.wait_for(lambda: len(calls(project)) == 2)
    pid = project.run("daemon", "status", "--json", env=other).json["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert b"stopped answering during the call" in client.communicate(timeout=90)[1]
    finally:
        os.kill(pid, signal.SIGKILL)
    (project.home / "go").touch()
    assert b'"hosted": true' in slow.communicate(timeout=60)[0]
    assert (client.returncode, calls(project)) == (1, ["wait", "wait"])
