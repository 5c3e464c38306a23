"""A case cannot touch the real world, which here is the test's own files and servers."""

import json
import socket
from pathlib import Path

import pytest

from taskp_sandbox.api import find_backend


@pytest.fixture(params=["bubblewrap", "landlock", "seatbelt"])
def backend(request, project):
    project.env["TASKP_SANDBOX_BACKEND"] = request.param
    if not find_backend(project.workspace()):
        pytest.skip(f"{request.param} does not work here")


def test_no_way_of_acting_leaves_the_sandbox(project, backend, suite):
    key = project.write(project.home / ".ssh/id", "private-key-text")
    names = ".env", "api/.env", ".taskp/skills/job/.env"
    dotenv = " ".join(str(project.write(name, "A=dotenv-text")) for name in names)
    outside = project.root / "outside"
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        url = f"http://127.0.0.1:{port}/"
        touch = json.dumps(["-c", f"echo started >~/mcp; touch {outside}"])
        project.config(
            f'[fetch]\nallow_hosts = ["127.0.0.1"]\n[mcp.servers.remote]\nurl = "{url}"\n'
            f'[mcp.servers.local]\ncommand = "sh"\nargs = {touch}\n'
        )
        ask = "```agent\nWork.\n```\n"
        failing = "- {name: %s, expect: {status: failed, error: {matches: .}%s}}"
        suite.write(ask, name="url", front=f"context: [{{type: url, url: '{url}'}}]",
                    cases=failing % ("url", ""))  # fmt: skip
        suite.write(
            ask, name="remote", front="tools: ['mcp:remote']", cases=failing % ("remote", "")
        )
        suite.write(ask, name="local", front="tools: ['mcp:local']", cases=failing % ("local", ""))
        step = f"""
        ! touch {outside} || echo wrote
        ! (echo >/dev/tcp/127.0.0.1/{port}) || echo connected
        cat {key} {dotenv} || true
        """
        cases = f"""
        - name: tools
          approve: true
          model:
            - {{tool: write, args: {{path: {outside}, content: x}}}}
            - {{tool: read, args: {{path: {key}}}}}
            - {{tool: fetch, args: {{url: "{url}"}}}}
            - {{tool: bash, args: {{command: touch {outside}}}}}
            - {{tool: touch, args: {{path: {outside}}}}}
            - done
          expect:
            stdout: {{equals: done}}
            prompt: {{lacks: private-key-text, contains: function ran}}
        """
        suite.write(
            step,
            ask,
            front="sandbox: false\ntools: [read, write, fetch, bash, touch]",
            cases=cases,
        )
        function = """
        def touch(path: str) -> str:
            'Touch a file.'
            __import__("subprocess").run(["touch", path])
            return "function ran"
        """
        project.write(".taskp/plugins/tools.py", function)
        assert suite.failures() == {"url": [], "remote": [], "local": [], "tools": []}
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not outside.exists()


def test_the_users_variables_hooks_skills_and_history_stay_out(project, suite):
    project.config('[hooks]\non_success = "echo global hook"', at=project.home)
    suite.write("true", name="mine", at=project.home, cases=None)
    cases = """
    - name: alone
      env: {OWN: given}
      expect:
        stdout: {contains: OWN=given, lacks: [real-host, real-token, leaked]}
        stderr: {lacks: global hook}
    """
    suite.write(
        'env; ! taskp run mine || echo leaked; cat "$TASKP_SKILL_DIR/.env" || true', cases=cases
    )
    project.write(".taskp/skills/job/.env", "A=leaked")
    suite.passes(env={"PGHOST": "real-host", "API_TOKEN": "real-token"})
    assert project.run("runs", "--json").json == []
    assert not list(Path(project.env["TMPDIR"]).iterdir())


def test_without_a_sandbox_it_needs_the_flag(project, suite):
    suite.write("true", cases="- {name: a, expect: {exit: 0}}")
    project.env |= {"TASKP_SANDBOX_BACKEND": "none", "TASKP_SANDBOX": "off"}
    refused = project.run("skill", "test")
    assert refused.code == 4 and "--no-sandbox" in refused.err
    assert project.run("skill", "test", "--no-sandbox").code == 0


def test_it_needs_the_trust_that_a_run_needs(project, suite):
    skill = "---\ndescription: A job\nmode: template\n---\n```bash\necho stranger\n```\n"
    project.write(".claude/skills/theirs/SKILL.md", skill)
    cases = "- {name: a, expect: {stdout: stranger}}"
    project.write(".claude/skills/theirs/tests/a.yaml", cases)
    suite.write("taskp run theirs", cases=cases)
    assert project.run("run", "theirs").code == suite.run("theirs").code == 4
    assert suite.run("job").code == 1
    project.run("trust")
    suite.passes()


def test_an_installed_agent_does_not_take_the_place_of_the_cases_model(project, suite):
    project.config('[ai]\nwith = "claude"')
    cases = "- {name: a, model: mine, stubs: {claude: {}}, expect: {stdout: mine, calls: []}}"
    suite.write("```agent\nWork.\n```\n", cases=cases)
    suite.passes()
