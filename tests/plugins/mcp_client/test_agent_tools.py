import base64
import json
import shlex
import sys

import pytest

from taskp.testing import call


@pytest.fixture
def ask(project, fake, model):
    def run(*tools):
        project.skill(
            "ask", f"---\ndescription: d\nmode: agent\ntools: {json.dumps(tools)}\n---\nGo."
        )
        return fake.run("ask")

    return run


def test_every_page_of_tools_is_offered_and_each_name_reaches_its_own(fake, model, ask):
    fake.define()
    model.script(lambda request: [call(name) for name in request.tools[-5:-1]], "done")
    assert ask("mcp:fake").ok
    assert len(set(model.requests[0].tools)) == 18
    assert model.requests[1].results == [f"I am {n}" for n in ("a.b", "a_b", "c:d", "x" * 70)]
    assert len(fake.seen("start")) == 1
    assert not fake.alive()


def test_only_the_named_tools_can_be_called(fake, model, ask):
    fake.define()
    model.script([call("fake__echo", text="hi", tags=["a"]), call("fake__pid")], "done")
    assert ask("mcp:fake/echo").ok
    assert model.requests[0].tools == ["fake__echo", "fail"]
    assert json.loads(model.requests[1].results[0]) == {"text": "hi", "tags": ["a"]}
    assert len(fake.seen("tools/call")) == 1


def test_images_structured_results_and_errors_reach_the_model(fake, model, ask):
    fake.define()
    model.script([call("fake__blocks"), call("fake__structured"), call("fake__fail")], "done")
    assert ask("mcp:fake").ok
    blocks, structured, failure = model.requests[1].results
    assert "first\n[image 1]\nembedded" in blocks
    assert base64.b64encode(fake.source["PNG"]).decode() in json.dumps(model.requests[1].body)
    assert structured == 'Done\n{"n": 41, "gap": null}'
    assert "no luck" in failure


def test_servers_connect_side_by_side_and_later_only_when_called(project, fake, model, ask):
    project.config("".join(fake.table("meet", name=name) for name in ("one", "two", "unused")))
    model.script("done", call("two__pid"), "done")
    assert ask("mcp:one", "mcp:two").ok
    assert len(fake.seen("start")) == 2
    assert ask("mcp:one", "mcp:two").ok
    assert len(fake.seen("start")) == 3


def test_a_server_that_died_is_started_again_for_the_next_call(fake, model, ask):
    fake.define()
    model.script(call("fake__die"), call("fake__count"), "done")
    assert ask("mcp:fake").ok
    died, count = model.requests[-1].results
    assert ("exited with status 3" in died, count) == (True, "1")


@pytest.mark.parametrize(
    ("spec", "message"),
    [("mcp:fak", 'no MCP server named "fak"'), ("mcp:fake/ecko", 'has no tool "ecko"')],
)
def test_an_unknown_name_fails_before_the_model_is_asked(fake, model, ask, spec, message):
    fake.define()
    assert message in ask(spec).error.message
    assert not model.requests


def test_check_finds_an_unknown_server(project):
    project.skill("ask", "---\ndescription: d\nmode: agent\ntools: [mcp:nope]\n---\nGo.")
    done = project.run("check")
    assert (done.code, 'no MCP server named "nope"' in done.out) == (3, True)


def test_a_cached_server_that_cannot_start_fails_the_run(project, fake, model, ask):
    script = project.write("start.sh", f"exec {sys.executable} {shlex.join(fake.args())}")
    project.config(f'[mcp.servers.fake]\ncommand = "sh"\nargs = ["{script}"]')
    assert fake.run("fake:pid").ok
    script.write_text("echo no database >&2; exit 1")
    model.script(call("fake__pid"), "All is well.")
    result = ask("mcp:fake")
    assert not result.ok and "no database" in result.error.message
    assert len(model.requests) == 1


def test_a_key_in_an_error_result_reaches_neither_model_nor_record(project, fake, model):
    fake.define(more='env = { KEY = "${KEY}" }')
    project.skill("a", "---\nmode: agent\ntools: [mcp:fake/fail]\n---\nTry.\n")
    model.script(call("fake__fail"), "Done.")
    env = {"KEY": "hunter2-hunter"}
    assert fake.run("a", env=env).ok
    assert model.requests[-1].results == ["Error: bad key ********"]
    assert "bad key ********" in str(fake.run("fake:fail", env=env).error)
    assert not any("hunter2" in path.read_text() for path in project.home.rglob("*.jsonl"))


@pytest.mark.parametrize("tools", ["read, mcp:nope", "[MCP:nope/x]"])
def test_check_finds_an_unknown_server_however_tools_is_written(project, tools):
    project.skill("a", f"---\ndescription: d\nmode: agent\ntools: {tools}\n---\nTry.\n")
    result = project.run("check")
    assert result.code == 3 and 'no MCP server named "nope"' in result.out
