import json
import stat
import time
from pathlib import Path

import pytest

from taskp import TaskpError, find_skill, input_schema


def test_flags_reach_the_tool_in_their_json_types(project, fake):
    fake.define()
    flags = "--text 007 --count 2 --ratio 1.5 --loud --colour red --either 5 --anything 1.10"
    done = project.run(
        "run", "fake:echo", *flags.split(), "--tags", '["a", "b"]', "--node", '{"next": {}}'
    )
    assert (done.code, done.json) == (
        0,
        {
            "text": "007",
            "count": 2,
            "ratio": 1.5,
            "loud": True,
            "colour": "red",
            "either": 5,
            "anything": "1.10",
            "tags": ["a", "b"],
            "node": {"next": {}},
        },
    )
    assert "banner" not in done.err
    assert not fake.alive()


@pytest.mark.parametrize(
    "given",
    [
        {"text": ""},
        {"text": "null", "note": "null"},
        {"text": '"}, {{x}} ${HOME} $(id)\n日本', "loud": False, "count": 0},
        {"text": "x", "either": "1.10", "tags": []},
        {"text": "x", "anything": {"a": [1, None]}},
        {"text": "x", "anything": "true", "either": "5"},
    ],
)
def test_what_is_given_is_sent_as_it_is_and_nothing_else(fake, given):
    fake.define()
    assert json.loads(fake.run("fake:echo", given).output) == given


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "missing input: text"),
        ({"text": "a", "count": "many"}, "not a whole number"),
        ({"text": "a", "colour": "blue"}, "not one of red, green"),
    ],
)
def test_a_bad_input_is_refused_before_any_call(fake, given, message):
    fake.define()
    with pytest.raises(TaskpError, match=message):
        fake.run("fake:echo", given)
    assert not fake.seen("tools/call")


def test_null_is_sent_when_it_is_given(fake):
    fake.define()
    assert json.loads(fake.run("fake:echo", {"text": "", "tags": "null"}).output)["tags"] is None


def test_text_that_is_not_unicode_is_refused_going_out_and_replaced_coming_in(fake):
    fake.define()
    assert "not UTF-8" in fake.run("fake:echo", {"text": "\udcff"}).error.message
    assert not fake.seen("tools/call")
    assert fake.run("fake:torn").output == "half an emoji: ?\n"


def test_a_parameter_named_like_a_flag_of_taskp_reaches_the_tool(project, fake):
    fake.define()
    words = ["fake", "echo", "--text", "a", "--force", "--from=me", "--From", "you", "--json"]
    sent = {"text": "a", "force": True, "json": True, "from": "me", "From": "you"}
    assert project.run(*words).json == sent
    assert json.loads(project.run("run", "--json", *words).json["output"]) == sent


def test_every_block_is_printed_and_an_image_is_saved(fake):
    fake.define()
    first, image, *rest = fake.run("fake:blocks").output.splitlines()
    assert (first, rest) == ("first", ["embedded", "memo://b B"])
    assert (Path(image).suffix, Path(image).read_bytes()) == (".png", fake.source["PNG"])
    assert stat.S_IMODE(Path(image).stat().st_mode) == 0o600


def test_structured_content_joins_the_json_result(fake):
    fake.define()
    assert fake.run("fake:structured").to_json()["structured"] == {"n": 41, "gap": None}


def test_an_error_result_fails_the_run_with_every_block(fake):
    fake.define()
    result = fake.run("fake:fail")
    assert result.exit_code == 1
    assert result.error.message.endswith("no luck\nno luck")


def test_awkward_names_each_reach_their_own_tool(project, fake):
    fake.define()
    fake.run("fake:pid")
    (colon,) = [a for a in find_skill(project.workspace(), "fake").actions if a.startswith("c_d")]
    for action, tool in {"a.b": "a.b", "a_b": "a_b", colon: "c:d", "x" * 70: "x" * 70}.items():
        assert fake.run(f"fake:{action}").output == f"I am {tool}\n"


def test_a_recursive_schema_is_published_without_references(project, fake):
    fake.define()
    fake.run("fake:pid")
    workspace = project.workspace()
    node = find_skill(workspace, "fake:echo").inputs[-1]
    assert input_schema(workspace, node) == {
        "type": "object",
        "properties": {"next": {"type": "object"}},
    }


def test_listing_help_checks_and_dry_runs_start_nothing(project, fake):
    fake.define(at=project.home)
    assert "taskp mcp refresh fake" in project.run("list").out
    assert project.run("check").code == 0
    assert "tools not known yet" in project.run("mcp", "list").out
    for words in (["fake:echo", "--help"], ["fake", "echo", "--text", "a", "--dry-run"]):
        done = project.run(*words)
        assert "taskp mcp refresh fake" in done.out + done.err
    assert not fake.seen("start")

    fake.run("fake:pid")
    starts = len(fake.seen("start"))
    assert "A fake [echo, pid" in project.run("list").out
    assert "What to say, {as is}" in project.run("fake:echo", "--help").out
    assert 'fake/echo {"text": "a"}' in project.run("fake:echo", "--text", "a", "--dry-run").out
    completing = {
        "_TASKP_COMPLETE": "bash_complete",
        "COMP_WORDS": "taskp fake ec",
        "COMP_CWORD": "2",
    }
    assert "echo" in project.run(env=completing).out
    assert len(fake.seen("start")) == starts


def test_show_asks_the_users_own_server_once(project, fake):
    fake.define(at=project.home)
    for _ in range(2):
        assert "Say it back" in project.run("show", "fake").out
    assert len(fake.seen("start")) == 1


def test_nothing_but_a_run_starts_an_untrusted_server(project, fake):
    fake.define()
    project.config(fake.table() + '[mcp.servers.far]\nurl = "http://127.0.0.1:1/mcp"')
    assert "taskp mcp refresh fake" in project.run("show", "fake").out
    for words in ("mcp refresh", "mcp login far", "daemon ping fake"):
        done = project.run(*words.split())
        assert (done.code, "not trusted" in done.err) == (4, True)
    assert not fake.seen("start")
    project.run("trust")
    assert project.run("mcp", "refresh", "fake").out == "fake: 17 tools\n"
    entry = project.run("mcp", "list", "--json").json[0]
    assert (entry["trusted"], entry["tools"][0]) == (True, "echo")


def test_a_global_skill_does_not_get_an_untrusted_server(project, fake):
    fake.define()
    project.skill("mine", "---\ndescription: d\n---\n```bash\ntaskp fake pid\n```", at=project.home)
    with pytest.raises(TaskpError, match="the MCP server fake"):
        fake.run("mine")


def test_a_skill_of_the_same_name_wins(project, fake):
    fake.define()
    project.skill("fake", "---\ndescription: d\n---\n```bash\necho skill\n```")
    assert fake.run("fake").output == "skill\n"


def test_a_new_tool_is_found_at_once_and_an_old_list_is_renewed(project, fake):
    project.config("[mcp]\ncache_seconds = 1\n" + fake.table())
    fake.run("fake:pid")
    (project.home / "added").touch()
    assert fake.run("fake:added").output == "I am added\n"
    (project.home / "added").unlink()
    time.sleep(1)
    fake.run("fake:pid")
    assert "added" not in find_skill(project.workspace(), "fake").actions


def test_a_server_gets_only_the_variables_that_it_is_given(fake, monkeypatch):
    monkeypatch.setenv("LOGNAME", "of-the-process")
    fake.define(more='env = { KEY = "a ${K}", B = "${NOPE:-b}", C = "$${K}" }')
    env = json.loads(fake.run("fake:env", env={"K": "${B}", "OTHER": "secret"}).output)
    assert (env["KEY"], env["B"], env["C"]) == ("a ${B}", "b", "${K}")
    assert not {"K", "OTHER", "LOGNAME"} & set(env)


def test_a_projects_server_starts_in_the_project_and_a_global_one_here(project, fake):
    below = project.write(".git/x", "").parent.parent / "below"
    below.mkdir()
    fake.define()
    fake.define(name="mine", at=project.home)
    assert fake.run("fake:where", cwd=below).output == f"{project.root}\n"
    assert fake.run("mine:where", cwd=below, env={"TASKP_TRUST": "1"}).output == f"{below}\n"


def test_a_server_of_the_newest_protocol_alone_is_understood(fake):
    fake.define("modern")
    assert fake.run("fake:a.b").output == "I am a.b\n"
