"""Running: output, the protocol stream, progress, cancelling and leaving."""

import json
import os
import signal

import pytest

NOISY = """
    import os, sys
    from taskp import hookimpl

    print("imported", flush=True)

    @hookimpl
    def taskp_observe(event):
        print("observed", sys.stdin.read(), end="")
        os.write(1, b"raw")
"""
SLEEPER = "echo $$ > pid.new; mv pid.new pid; exec sleep 600"
CLEANUP = "hooks: {after: 'sleep 0.2; echo after; touch cleaned'}"


def is_gone(project):
    try:
        os.kill(int((project.root / "pid").read_text()), 0)
    except ProcessLookupError:
        return True
    return False


def test_nothing_that_prints_or_reads_touches_the_protocol(project, serve, skill, version):
    project.plugin("noisy", NOISY)
    skill("fails", "cat; echo hi; exit 7", head="hooks: {after: 'cat; echo hooked'}")
    skill("talks", "printf 'a\\377\\n'; echo note >&2")
    skill("silent", "true")
    client = serve(version=version)
    reply = client.call("fails")
    assert reply.failed and reply.text.startswith("hi\n") and "exit status 7" in reply.text
    client.process.stdin.write(b"\r\nnot JSON\n\xff\n")
    assert [block["text"] for block in client.call("talks")["content"][:-1]] == [
        "a\ufffd\n",
        "stderr:\nnote\n",
    ]
    assert client.call("silent").text == "silent succeeded, with no output."
    errors = client.close()
    assert "observed" in errors and "raw" in errors and client.process.returncode == 0


def test_long_output_is_capped(serve, skill):
    skill("long", "seq 1000000")
    skill("fails", "seq 1000000; exit 3")
    client = serve()
    text = client.call("long").text
    assert len(text) < 50_000 and "bytes left out" in text
    assert text.startswith("1\n2\n") and text.endswith("\n1000000\n")
    text = client.call("fails").text
    assert len(text) < 50_000 and text.startswith("[earlier output left out]")
    assert "\n1000000\nerror: " in text


def test_progress_rises_with_each_step(serve, skill, version):
    skill("three", "true", "retry=1|[ -e once ] || { touch once; false; }", "true")
    client = serve(version=version)
    client.call("three", _meta={"progressToken": "t"})
    reports = [note["params"] for note in client.notifications]
    assert [report["message"][:5] for report in reports] == ["[1/3]", "[2/3]", "[2/3]", "[3/3]"]
    values = [report["progress"] for report in reports]
    assert values == sorted(set(values)) and {report["total"] for report in reports} == {3}


def test_calls_run_side_by_side_each_with_its_own_values(serve, skill):
    meet = 'touch here.{{n}}; until set -- here.*; [ $# = 20 ]; do sleep 0.1; done; echo "{{n}}"'
    skill("meet", meet, head="inputs: [{name: n}]")
    client = serve()
    numbers = [client.begin("tools/call", name="meet", arguments={"n": n}) for n in range(20)]
    texts = [client.finish(number)["result"]["content"][0]["text"] for number in numbers]
    assert texts == [f"{n}\n" for n in range(20)]


def test_cancelling_kills_the_step_and_runs_after(project, serve, skill, version):
    skill("slow", SLEEPER, "touch later", head=CLEANUP)
    client = serve(version=version)
    number = client.begin("tools/call", name="slow")
    project.wait_for("pid")
    client.send(method="notifications/cancelled", params={"requestId": number})
    project.wait_for("cleaned")
    assert is_gone(project) and not (project.root / "later").exists()
    assert "slow" in client.tools()
    client.close()


@pytest.mark.parametrize("number", [0, signal.SIGTERM, signal.SIGINT])
def test_leaving_stops_the_steps_and_waits_for_after(project, serve, skill, number):
    skill("slow", SLEEPER, head=CLEANUP)
    client = serve()
    client.begin("tools/call", name="slow")
    project.wait_for("pid")
    if number:
        client.process.send_signal(number)
        client.process.wait(60)
    client.close()
    assert client.process.returncode == -number
    assert is_gone(project) and (project.root / "cleaned").exists()


def test_a_client_may_write_everything_before_it_reads(project):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}}
    hello["clientInfo"] = {"name": "pipe", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    lines = "\r\n".join(json.dumps({"jsonrpc": "2.0", **message}) for message in messages)
    outcome = project.run("serve", "--compact", stdin=f"\ufeff{lines}")
    first, second = (json.loads(line)["result"] for line in outcome.out.splitlines())
    assert first["protocolVersion"] == "2024-11-05" and len(second["tools"]) == 6


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
def test_calls_leave_no_descriptor_open(project, serve, skill):
    skill("quick", "echo {{n}}", head="inputs: [{name: n}]")
    client = serve()
    client.call("quick", {"n": 0})
    descriptors = f"/proc/{client.process.pid}/fd"
    before = len(os.listdir(descriptors))
    for number in [client.begin("tools/call", name="quick", arguments={"n": n}) for n in range(99)]:
        assert not client.finish(number)["result"]["isError"]
    project.wait_for(lambda: len(os.listdir(descriptors)) <= before)
