"""Which program is started and how it may end, with a stand-in for Claude Code."""

import json
import sys

import pytest

STAND_IN = """
import json, os, socket, sys

def show(**event):
    print(json.dumps(event), flush=True)

def ask(method, **params):
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=wire)
    wire.flush()
    return json.loads(wire.readline())["result"]

seen = {"argv": sys.argv, "cwd": os.getcwd(), "prompt": sys.stdin.read()}
show(type="system", subtype="init", tools=os.environ.get("OWN", "").split())
answer = "Hello."
for word in sys.argv:
    if word.startswith("--mcp-config=") and "DEAF" not in os.environ:
        path = json.loads(word.partition("=")[2])["mcpServers"]["taskp_step"]["args"][-1]
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        wire, client = connection.makefile("rw"), {"name": "x", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=wire)
        seen["tools"] = [tool["name"] for tool in ask("tools/list")["tools"]]
        seen["second"] = socket.socket(socket.AF_UNIX).connect_ex(path) == 0
        result = ask("tools/call", name="bash", arguments={"command": "echo $((6*7))"})
        answer = result["content"][0]["text"]
json.dump(seen, open(os.environ["HOME"] + "/seen", "w"))
usage = {"input_tokens": 3, "output_tokens": 2}
failed = "ERROR" in os.environ
answer = os.environ.get("ERROR", answer)
show(type="result", subtype="success", is_error=failed, result=answer, usage=usage)
"""


@pytest.fixture
def run(project):
    program = project.write(project.home / "bin/claude", f"#!{sys.executable}{STAND_IN}")
    program.chmod(0o755)
    project.env["PATH"] = f"{program.parent}:{project.env['PATH']}"

    def run(*words, head="tools: []", **options):
        project.skill("a", f"---\nmode: agent\n{head}\n---\nGo.\n")
        return project.run("run", "a", *words, **options)

    run.seen = lambda: json.loads((project.home / "seen").read_text())
    return run


def test_only_the_started_program_reaches_the_tools(project, run):
    report = run("--with", "claude", "--json", head="tools: [bash]").json
    assert (report["output"], report["usage"]["input_tokens"]) == ("42\n", 3)
    assert (run.seen()["tools"], run.seen()["second"]) == (["bash", "fail"], False)
    assert not run.seen()["cwd"].startswith(str(project.root))


def test_with_no_model_the_error_offers_what_is_installed(run):
    ran = run(env={"TASKP_CODEX_COMMAND": "absent"})
    assert (ran.code, "--with claude" in ran.err, "--with codex" in ran.err) == (4, True, False)


def test_the_default_in_config_yields_to_a_model_that_is_named(project, run, model):
    model.configure(project, more='with = "claude"')
    model.always = "Own loop."
    assert run(head="tools: []\nmodel: anthropic/opus").out == "Hello.\n"
    assert "--model=opus" in run.seen()["argv"]
    assert run(head="model: mock/local").out == run("--with", "agent").out == "Own loop.\n"
    assert run("--with", "claude", head="tools: []\nmodel: mock/local").out == "Hello.\n"
    project.config('[ai]\ndefault_model = "m"\n')
    assert run().out == "Own loop.\n"


@pytest.mark.parametrize(
    ("words", "head", "env", "code", "message"),
    [
        (["--budget-usd", "1"], "", {}, 4, "budget in usd cannot be enforced"),
        ([], "budget: {tokens: 9}", {}, 4, "budget in tokens cannot be enforced"),
        ([], "budget: {steps: 1}", {}, 1, "is spent: 1 of 1 steps"),
        (["-m", "ollama/x"], "", {}, 4, "cannot use the model ollama/x"),
        ([], "", {"TASKP_CLAUDE_COMMAND": "./absent"}, 4, "./absent was not found"),
        ([], "tools: []", {"OWN": "Bash"}, 1, "own tools are not off: Bash"),
        ([], "", {"DEAF": "1"}, 1, "without having loaded taskp's tools"),
        ([], "tools: []", {"ERROR": "Not logged in"}, 1, "Not logged in"),
    ],
)
def test_what_cannot_be_held_is_an_error(run, words, head, env, code, message):
    ran = run("--with", "claude", *words, head=head, env=env)
    assert (ran.code, ran.out, message in ran.err) == (code, "", True), ran.err
