import json
import runpy
import shlex
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from taskp import TaskpError, list_skills


def test_a_command_starts_in_the_project_that_names_it(project, kit):
    command = f"MODE=quiet {shlex.join(kit.server)} ./journal"
    kit.write(f"db: {{type: mcp, meta: {{command: {json.dumps(command)}}}}}", ".tasak/tasak.yaml")
    below = project.write("sub/file", "").parent
    assert json.loads(kit.run("db:env", cwd=below).output)["MODE"] == "quiet"
    assert (project.root / "journal").exists()


def test_a_config_file_gives_the_command_and_its_variables(project, kit):
    env = {"A": "${KEY}", "B": "$KEY", "C": "pa$$word", "D": 5}
    project.write("db.json", json.dumps({"transport": "stdio", "command": kit.server, "env": env}))
    kit.write("db: {type: mcp, config: db.json}")
    project.env["KEY"] = 'a"b'
    seen = json.loads(kit.run("db:env").output)
    assert [seen[name] for name in "ABCD"] == ['a"b', 'a"b', "pa$$word", "5"]


@pytest.mark.parametrize(
    ("app", "message"),
    [
        ("config: gone.json", "cannot read gone.json"),
        ("config: tasak.yaml", "is not JSON"),
        ("command: cd x && serve", "no shell reads its command"),
        ("command: serve 'x", "no closing quotation"),
    ],
)
def test_a_faulty_server_is_listed_as_broken(project, kit, app, message):
    kit.write(f"db: {{type: mcp, {app}}}")
    assert message in list_skills(project.workspace())[0].error
    with pytest.raises(TaskpError, match=message):
        kit.run("db")


def test_a_remote_server_is_reached_at_its_url(kit):
    server = runpy.run_path(kit.server[-1])["Server"]()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            answer = server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if answer else 202)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode() if answer else b"")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        Thread(target=http.serve_forever, args=[0.05]).start()
        url = f"http://127.0.0.1:{http.server_port}/mcp"
        kit.write(f"wiki: {{type: mcp-remote, meta: {{server_url: '{url}', tools: [Search]}}}}")
        try:
            assert kit.run("wiki:echo", {"text": "hi"}).output == '{"text": "hi"}\n'
        finally:
            http.shutdown()


def test_a_projects_server_replaces_your_app_of_that_name_and_needs_trust(project, kit):
    mine = "db: {type: cmd, command: echo mine}\nother: {type: cmd, command: echo other}"
    kit.write(mine, project.home / ".tasak/tasak.yaml")
    kit.write(f"db: {json.dumps({'type': 'mcp', 'command': kit.server})}")
    assert kit.run("db:where").output == f"{project.root}\n"
    with pytest.raises(TaskpError, match="the MCP server db"):
        kit.run("other")
