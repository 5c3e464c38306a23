"""The provider and its tokens."""

import pytest

from taskp.testing import Reply, call


def sent(model):
    return [int(r.headers["authorization"].rpartition("secret-token-")[2]) for r in model.requests]


def test_the_plugin_has_no_fault(project):
    assert project.run("plugins", "--check").code == 0


@pytest.mark.parametrize(
    ("output", "tokens"),
    [
        (r"secret-token-%s\r\n", [1, 1]),
        ('{"access_token": "secret-token-%s", "expires_in": 3600}', [1, 1]),
        ('{"access_token": "secret-token-%s", "expires_in": 20}', [1, 2]),
        ('{"token": "secret-token-%s", "expires_at": "2999-01-01T00:00:00Z"}', [1, 1]),
        ('{"token": "secret-token-%s", "expires_at": 1000000000}', [1, 2]),
    ],
)
def test_a_token_serves_later_runs_until_it_expires(project, model, configure, output, tokens):
    configure(output)
    assert [project.run("ask").out for _ in tokens] == ["Done.\n"] * 2
    assert sent(model) == tokens


def test_runs_that_start_together_share_one_token(project, model, configure):
    configure()
    assert [run.wait() for run in [project.spawn("ask") for _ in range(4)]] == [0] * 4
    assert sent(model) == [1] * 4


def test_a_refused_token_is_replaced_once(project, model, configure):
    configure()
    model.script(Reply(status=401), "Done.", Reply(status=401), Reply(status=401))
    assert project.run("ask").out == "Done.\n"
    outcome = project.run("ask")
    assert outcome.code == 1 and "sign in again" in outcome.err
    assert sent(model) == [1, 2, 2, 3]


def test_a_token_is_not_shown_recorded_or_told_to_the_model(project, model, configure):
    configure(r"secret-\164oken-%s")  # Spelt so that the config does not hold it.
    model.script(
        call("bash", command="env; cat ~/.local/state/taskp/gateway/*.json"),
        Reply(status=400, body={"error": {"message": "what is secret-token-1?"}}),
    )
    outcome = project.run("ask", "-v", "--json")
    assert "what is ********?" in outcome.err and '["********", ' in model.requests[1].results[0]
    assert "secret-token" not in outcome.out + outcome.err + str(model.requests[1].body)
    files = [path for path in project.home.rglob("*") if path.is_file()]
    (holder,) = [path for path in files if b"secret-token" in path.read_bytes()]
    assert holder.parent.name == "gateway" and holder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "script",
    [
        "echo secret-token; echo secret-token >&2; exit 3",
        "echo Your token is secret-token",
        """echo '{"token": "secret-token", "expires_at": "soon"}'""",
        "yes secret-token",
        "true",
    ],
)
def test_a_faulty_command_fails_the_run_and_shows_no_output(project, model, configure, script):
    configure("")
    project.write(project.home / "issue", f"#!/bin/sh\n{script}\n")
    outcome = project.run("ask")
    assert outcome.code == 1 and "the gateway's token command" in outcome.err
    assert "secret-token" not in outcome.err and not model.requests


def test_a_projects_command_runs_only_once_it_is_trusted(project, configure):
    configure(at=project.root)
    outcome = project.run("ask", "--yes")
    assert outcome.code == 4 and "gateway.token_command" in outcome.err
    for words in (["ask", "--dry-run"], ["models"], ["check"], ["trust"]):
        project.run(*words)
    assert not (project.root / "calls").exists()
    assert project.run("ask").out == "Done.\n"


def test_the_users_command_is_not_looked_for_in_the_project(project, configure):
    configure()
    project.write("issue", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert project.run("ask").out == "Done.\n"


def test_a_project_cannot_send_the_users_token_elsewhere(project, model, configure):
    configure()
    project.env["TASKP_TRUST"] = "1"
    project.config(f'[gateway]\nurl = "{model.url}/elsewhere"')
    assert "in one file" in project.run("ask").err
    project.config(f'[ai.providers.gateway]\nbase_url = "{model.url}/elsewhere"')
    assert project.run("ask").code == 0
    assert [request.path for request in model.requests] == ["/v1/chat/completions"]


def test_an_address_without_tls_is_refused_before_a_token_is_made(project, model, configure):
    configure()
    config = project.home / ".taskp/config.toml"
    config.write_text(config.read_text().replace("http://", "ftp://"))
    assert "must start with https://" in project.run("ask").err
    assert not (project.home / "calls").exists()
