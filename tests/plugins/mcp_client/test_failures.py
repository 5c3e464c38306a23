import signal

import pytest

from taskp import TaskpError


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('command = "x"\nenv = { A = "${ONE}", B = "${TWO}" }', "ONE, TWO are not set"),
        ('command = "no-such-program"', "cannot start no-such-program: no such file"),
        ('command = "sh"\ncwd = "nowhere"', "nowhere, which is not a directory"),
        ('description = "d"', "it needs a command or a url"),
        ('transport = "http"\ncommand = "x"', "it needs a url"),
        ('url = "http://127.0.0.1:1"\nargs = ["x"]', "args cannot be used with the transport http"),
        ('url = "localhost:1/mcp"', "not an http:// or https:// address"),
        ('url = "http://127.0.0.1:1"\nheaders = { A = "a\\nb" }', "header A contains a line break"),
        ('comand = "x"', 'unknown key "mcp.servers.s.comand"'),
        (
            'command = "sh"\nargs = ["-c", "echo oh >&2; exit 7"]',
            "status 7. The end of its stderr:\n  oh",
        ),
    ],
)
def test_a_server_that_cannot_start_gives_one_clear_message(project, fake, table, message):
    project.config(f"[mcp.servers.s]\n{table}")
    with pytest.raises(TaskpError) as caught:
        fake.run("s:tool")
    assert message in caught.value.message


def test_a_server_that_dies_is_reported_without_its_key_and_leaves_no_child(project, fake):
    fake.define(more='env = { KEY = "${KEY}" }')
    done = project.run("fake:die", env={"KEY": "sk-0123456789"})
    assert done.code == 1
    assert "MCP server fake exited with status 3" in done.err
    assert "fatal: bad key ********" in done.err
    assert "Traceback" not in done.err
    assert len(fake.seen("tools/call")) == 1
    project.wait_for(lambda: not fake.is_alive((project.root / "child").read_text()))


def test_a_server_that_never_answers_is_stopped(fake):
    fake.define("mute", more="connect_timeout_ms = 1000")
    with pytest.raises(
        TaskpError, match=r"(?s)did not respond within 1000 ms.*waiting for the database"
    ):
        fake.run("fake:pid")
    assert not fake.alive()


def test_a_call_that_times_out_is_cancelled_and_not_sent_again(fake):
    fake.define(more="timeout_ms = 500")
    error = fake.run("fake:hang").error
    assert "did not respond within 500 ms" in error.message
    assert "not retried" in error.hint
    assert len(fake.seen("tools/call")) == len(fake.seen("notifications/cancelled")) == 1
    assert not fake.alive()


def test_a_refusal_is_passed_on(fake):
    fake.define()
    assert fake.run("fake:refuse").error.message.endswith("answered with an error: not today")


def test_a_list_without_end_is_refused(fake):
    fake.define("endless")
    with pytest.raises(TaskpError, match="endless tool list"):
        fake.run("fake:pid")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_server_outlives_an_interrupted_or_killed_run(project, fake, number):
    fake.define("stubborn")
    process = project.spawn("fake:hang")
    project.wait_for(lambda: fake.seen("tools/call"))
    process.send_signal(number)
    assert process.wait(60) == -number
    project.wait_for(lambda: not fake.alive())
