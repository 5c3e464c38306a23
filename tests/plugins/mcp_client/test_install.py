"""`taskp mcp install`."""

import json
import tomllib

import pytest

SERVE = {"command": "taskp", "args": ["serve"]}
ENTRIES = {
    "claude": (".mcp.json", "mcpServers", SERVE),
    "gemini": (
        ".gemini/settings.json",
        "mcpServers",
        SERVE | {"timeout": 300_000, "env": {"DB_PASSWORD": "${DB_PASSWORD}"}},
    ),
    "opencode": (
        "opencode.json",
        "mcp",
        {"type": "local", "command": ["taskp", "serve"], "timeout": 300_000},
    ),
}


def needing(project, name, variable):
    head = f"inputs: [{{name: pw, type: password, env: {variable}}}]"
    project.skill(name, f"---\n{head}\n---\n```bash\ntrue\n```")


@pytest.mark.parametrize("client", ENTRIES)
def test_a_json_config_keeps_the_rest_and_a_repeat_changes_nothing(project, client):
    name, table, entry = ENTRIES[client]
    needing(project, "db", "DB_PASSWORD")
    path = project.write(name, f'{{\n\t"z":  [1,2],\n\t"{table}": {{"other": {{}}}}\n}}\n')
    assert project.run("mcp", "install", client, env={"DB_PASSWORD": "hunter22"}).code == 0
    text = path.read_text()
    assert json.loads(text)[table] == {"other": {}, "taskp": entry} and '"z":  [1,2]' in text
    assert "up to date" in project.run("mcp", "install", client).err
    assert path.read_text() == text


def test_codex_keeps_comments_and_edits_and_learns_new_variables(project):
    needing(project, "db", "DB_PASSWORD")
    path = project.write(project.home / ".codex/config.toml", '# Mine\nmodel = "m"\n')
    project.run("mcp", "install", "codex")
    path.write_text(path.read_text().replace('["serve"]', '["serve", "--compact"]'))
    needing(project, "api", "API_TOKEN")
    project.run("mcp", "install", "codex")
    assert path.read_text().startswith('# Mine\nmodel = "m"\n')
    assert tomllib.loads(path.read_text())["mcp_servers"]["taskp"] == {
        "command": "taskp",
        "args": ["serve", "--compact"],
        "startup_timeout_sec": 30,
        "tool_timeout_sec": 300,
        "env_vars": ["DB_PASSWORD", "API_TOKEN"],
    }


@pytest.mark.parametrize(("client", "name"), [("claude", ".mcp.json"), ("codex", "config.toml")])
def test_a_file_that_cannot_be_parsed_is_left_alone(project, client, name):
    path = project.write(name, "{oops")
    outcome = project.run("mcp", "install", client, env={"CODEX_HOME": str(project.root)})
    assert (outcome.code, path.read_text()) == (4, "{oops") and name in outcome.err
