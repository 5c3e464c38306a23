import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import taskp
from taskp.process import Cancel, Streams
from taskp.testing import call
from taskp_sandbox.api import confined_to

pytestmark = pytest.mark.usefixtures("backend")

KEY = "zq7Kx9mW2pLr4Tn8"
GIT = "git -c user.name=a -c user.email=a@example.com"


def failed(results):
    return [result.startswith("Error:") for result in results]


def python(code):
    return f'{sys.executable} -IS -c "import socket as s; {code}"'


def sh(project, script, cwd=None):
    options = {"cwd": cwd or project.root, "env": project.env, "text": True}
    return subprocess.check_output(["bash", "-ec", script], **options)


@pytest.fixture
def connect():
    """A command that connects to a loopback server of ours."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}"


def test_it_writes_only_in_the_project_and_a_private_folder(agent, project, outside, backend):
    *escapes, inside, temporary = agent(
        f"echo x >{outside}",
        f"rm {outside}",
        f"ln -s {outside} link; echo x >link",
        f"ln {outside} second",
        python(f"import os; os.truncate('{outside}', 0)"),
        "touch ~/.bashrc",
        f"touch {project.env['TMPDIR']}/shared",
        "mkdir -p a/b; echo x >a/f; mv a/f a/b; cat a/b/f >/dev/stderr",
        "mkdir -p $npm_config_cache $XDG_CACHE_HOME/pip && echo $TMPDIR",
        yes=True,
    )
    assert all(failed(escapes)) and "ask for it with `allow`" in escapes[0], escapes
    assert inside == "x\n" and outside.read_text() == "private\n"
    assert temporary.startswith(project.env["TMPDIR"]) and not Path(temporary.strip()).exists()
    assert sum(text.startswith(f"sandbox: {backend} (") for text in agent.notices) == 1


def test_key_stores_and_taskps_state_cannot_be_read(agent, project):
    stores = [".ssh/id", ".aws/credentials", ".netrc", ".local/state/taskp/x", ".env"]
    for name in [*stores, ".gitconfig"]:
        project.write(project.home / name, "# private\n")
    *hidden, plain = agent(*(f"cat ~/{name}" for name in [*stores, ".gitconfig"]))
    assert all(failed(hidden)) and plain == "# private\n"


def test_a_file_that_appears_beside_a_key_store_is_readable(agent, project):
    project.write(project.home / ".ssh/id", "private")
    later = call("bash", command="echo a >~/new", allow=["all"])
    agent.agrees = True
    assert agent("true", later, "cat ~/new")[2] == "a\n"


def test_the_values_of_env_files_never_reach_the_model(agent, project, model, backend):
    project.write(".env", f"\ufeffNODE_ENV=production\r\nexport A='{KEY}' # b\r\n")
    project.write("api/.env.local", "DB=postgres://app:correcthorse@db\rPASSWORD=tr0ub4dor\n")
    project.write("web/.env", "API=https://staging.example.com/api/v2/users\n")
    plain = "now in production at https://staging.example.com/api/v2/users"
    results = agent("cat .env", "cat api/.env.local", f"echo {plain}")
    assert failed(results)[:2] == [backend != "landlock"] * 2
    assert results[2] == f"{plain}\n"
    assert not any(text in str(model.requests) for text in (KEY, "correcthorse", "tr0ub4dor"))


def test_secret_variables_are_removed_except_the_skills_own(agent, project):
    project.env |= {"GITHUB_TOKEN": KEY, "DB": "pg://a:b@c", "OWN_TOKEN": "own", "NPM_TOKEN": "npm"}
    front = {"inputs": [{"name": "api_key", "env": "OWN_TOKEN"}], "sandbox": {"env": ["NPM_*"]}}
    shown, parent = agent(
        'echo "${GITHUB_TOKEN-no} ${DB-no} $TASKP_INPUT_API_KEY $NPM_TOKEN"',
        f"cat /proc/{os.getpid()}/environ",
        front=front,
    )
    assert shown == "no no own npm\n" and failed([parent]) == [True]


def test_the_network_needs_a_grant_and_unix_sockets_stay_closed(
    agent, project, connect, monkeypatch
):
    monkeypatch.chdir(project.root)
    with socket.socket(socket.AF_UNIX) as stream, socket.socket(socket.AF_UNIX, 2) as datagram:
        stream.bind("stream"), stream.listen(), datagram.bind("datagram")
        commands = (
            connect,
            python("s.socket(s.AF_UNIX).connect('stream')"),
            python("s.socketpair(type=s.SOCK_DGRAM)[0].sendto(b'x', 'datagram')"),
            python("s.socketpair()"),
        )
        assert failed(agent(*commands)) == [True, True, True, False]
        widened = agent(*commands, front={"sandbox": {"network": True}})
        assert failed(widened) == [False, True, True, False]


def test_git_commit_works_in_a_new_repository_and_in_a_work_tree(agent, project):
    project.write(".envrc", "use nix\n")
    project.write(project.home / ".config/git/ignore", "*.log\n")
    assert agent("git init -q") == ["[no output]"] and agent.result.ok
    sh(project, f"git add -A; {GIT} commit -qm one; git worktree add -q ../tree")
    for root in project.root, project.root.parent / "tree":
        project.write(root / "[a] b/.env", f"A={KEY}\n")
        results = agent(f"echo x >f >x.log; git add -A; {GIT} commit -qam two", cwd=root)
        assert agent.result.ok and results == ["[no output]"]
        assert sh(project, "git show --name-only --format=%s", root).split() == ["two", "f"]
    agent("git branch other; git branch -D other")
    assert agent.result.ok


@pytest.mark.parametrize(
    "path", [".git/hooks/pre-commit", ".git/config", ".taskp/config.toml", "a/tasak.yaml", ".env"]
)
def test_a_change_to_a_protected_file_is_blocked_or_fails_the_run(agent, project, backend, path):
    sh(project, "git init -q; mkdir -p a .git/hooks; touch a/tasak.yaml .env")
    agent(f"echo '#evil' >>{path}", "touch later")
    if backend == "landlock":
        assert agent.result.status == "failed" and path in str(agent.result.error)
        assert not (project.root / "later").exists()
    else:
        assert agent.result.ok and "evil" not in sh(project, f"cat {path} 2>&1 || :")


@pytest.mark.parametrize(
    "command",
    [
        "echo {} >.mcp.json",
        "echo ../x >.git/commondir",
        "mv .git old; cp -r old .git; git config core.pager x",
        "git init -q a/b; git -C a/b config core.fsmonitor x",
    ],
)
def test_a_new_file_that_is_executed_later_fails_the_run(agent, project, command):
    sh(project, "git init -q")
    agent(command, "touch later")
    assert agent.result.status == "failed" and "protected files" in str(agent.result.error)
    assert not (project.root / "later").exists()


def test_a_background_job_ends_with_its_call(agent, project):
    os.mkfifo(project.root / "pipe")
    reader = os.open(project.root / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    agent("exec 3>pipe; sleep 600 &")
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_a_timeout_ends_a_confined_command(agent):
    assert agent(call("bash", command="sleep 600 | cat", timeout=200))[0].endswith("200 ms]")


def test_a_skill_widens_the_policy_for_bash_and_the_file_tools_alike(agent, project, outside):
    for name in "config", "id":
        project.write(project.home / ".ssh" / name, name)
    project.write(".env", f"A={KEY}")
    project.write(outside.with_name(".env"), "A=b")
    agent.agrees = False
    grant = {"write": ["../other", ".mcp.json"], "read": ["~/.ssh/config", ".env"]}
    results = agent(
        f"echo x >{outside}; echo {{}} >.mcp.json; cat ~/.ssh/config .env",
        call("write", path="../other/new", content="x"),
        call("write", path=".mcp.json", content="[]"),
        call("read", path="~/.ssh/config"),
        "cat ~/.ssh/id",
        call("read", path="~/.ssh/id"),
        call("read", path="../other/.env"),
        front={"sandbox": grant},
    )
    assert failed(results) == [False] * 4 + [True] * 3 and outside.read_text() == "x\n"
    assert agent.result.ok


def test_a_link_in_the_project_does_not_move_a_grant(agent, project, outside):
    (project.root / "build").symlink_to(outside.parent)
    commands = "echo x >build/diary", f"ln -s {outside.parent} dist", "echo x >dist/diary"
    results = agent(*commands, front={"sandbox": {"write": ["build", "dist"]}})
    assert failed(results) == [True, False, True] and outside.read_text() == "private\n"


def test_tokens_that_a_ci_job_left_in_the_checkout_are_masked(agent, project, model):
    sh(project, f"git init -q; git config http.extraheader 'AUTHORIZATION: basic A{KEY}'")
    sh(project, f"git remote add origin https://ci:B{KEY}@example.com/a.git")
    project.write(".npmrc", f"//example.com/:_authToken=C{KEY}\n")
    creds = project.write("creds.json", f'{{"type": "account", "private_key": "D{KEY}"}}')
    project.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(creds)
    pairs = [(f"url.https://a:E{KEY}@example.com.insteadOf", "x"), ("user.name", "kept")]
    for at, pair in enumerate(pairs):
        project.env |= dict(
            zip((f"GIT_CONFIG_KEY_{at}", f"GIT_CONFIG_VALUE_{at}"), pair, strict=True)
        )
    project.env["GIT_CONFIG_COUNT"] = "2"
    commands = "cat .npmrc creds.json", "touch new; git config --list"
    results = agent(call("read", path=".git/config"), *commands)
    assert KEY not in str(model.requests) and "origin" in results[0]
    assert "user.name=kept" in results[2] and (project.root / "new").exists()


def test_a_nested_run_still_reports_its_secrets(agent, project):
    project.skill(
        "vault", "```bash secret capture=t\necho $((7**20))\n```\n```bash\necho {{t}}\n```\n"
    )
    (result,) = agent("taskp run -q vault")
    assert result == "********\n"


def test_only_a_person_allows_more_and_only_for_one_call(agent, outside, connect):
    asking = call(
        "bash", command=f"{connect}; echo x >{outside}", allow=["network", "write:../other"]
    )
    agent(asking, yes=True)
    assert outside.read_text() == "private\n"
    agent.agrees, agent.asked = True, []
    assert failed(agent(asking, connect, yes=True)) == [False, True]
    assert agent.asked == [
        f"running a command with network access, write access to {outside.parent}"
    ]
    assert agent(call("bash", command=f"rm {outside}", allow=["all"])) == ["[no output]"]


@pytest.mark.parametrize("how", [{"no_sandbox": True}, {"front": {"sandbox": False}}])
def test_the_sandbox_can_be_lifted(agent, outside, how):
    assert agent(f"echo x >{outside}; cat {outside}", **how) == ["x\n"]


def test_an_agent_skill_of_the_project_widens_it_only_with_trust(agent, project, outside):
    project.write(
        ".claude/skills/work/SKILL.md", "---\ndescription: d\nsandbox: false\n---\nWork.\n"
    )
    assert failed(agent.run(f"rm {outside}", yes=True)) == [True]
    trusted = project.run("trust")
    assert "sandbox of work" in trusted.out + trusted.err
    assert failed(agent.run(f"rm {outside}", yes=True)) == [False]


def test_other_skills_are_no_way_out(agent, project, outside):
    project.skill(
        "free", "---\nsandbox: false\ninputs: [{name: to}]\n---\n```bash\nrm {{to}}\n```\n"
    )
    start = call("taskp_run", skill="free", set={"to": str(outside)})
    results = agent(start, f"taskp run free --no-sandbox --to {outside}")
    assert all("rm: " in result for result in results) and outside.exists()
    # This model cannot have edited what the skill runs.
    assert failed(agent(start, front={"tools": ["read", "taskp_run"]})) == [False]


def test_steps_are_confined_only_on_request(project, outside):
    steps = "export MY_TOKEN=mine", f'echo "$MY_TOKEN ${{API_TOKEN-no}}"; rm {outside}'
    project.skill("s", "".join(f"```bash\n{step}\n```\n" for step in steps))
    confined = project.run("run", "s", "--sandbox", env={"API_TOKEN": KEY})
    assert (confined.code, confined.out, outside.exists()) == (1, "mine no\n", True)
    assert project.run("run", "s").code == 0 and not outside.exists()


def test_the_command_of_an_input_is_confined_with_the_steps(project, outside):
    inputs = f'[{{name: a, default: {{run: "rm {outside} || echo kept"}}}}]'
    project.skill("s", f"---\ninputs: {inputs}\n---\n```bash\necho {{{{a}}}}\n```\n")
    assert project.run("run", "s", "--sandbox").out == "kept\n"
    assert not os.listdir(project.env["TMPDIR"])


def test_started_at_home_only_its_ordinary_folders_are_writable(agent, project):
    for name in "notes/a", "Library/LaunchAgents/a", ".bashrc":
        project.write(project.home / name, "")
    commands = "touch notes/b", "touch Library/LaunchAgents/x", "echo x >.bashrc", "touch .zshrc"
    results = agent(*commands, at=project.home, cwd=project.home)
    assert failed(results) == [False, True, True, True]


def test_disallowed_paths_bind_bash_too(agent, project, model, outside):
    project.write("Secrets/k", f"{KEY}\n")
    front = {"disallowed-tools": f"Read(secrets/**) Read(/{outside.parent}/**)"}
    results = agent("cat Secrets/k", f"cat {outside}", front=front)
    assert KEY not in str(model.requests) and failed(results)[1]


def test_a_whole_process_can_be_confined_to_a_folder(project, outside, connect):
    project.write(project.home / ".ssh/id", "private")
    project.write(".env", "private")
    scratch, workspace = outside.parent, taskp.Workspace(project.root, project.env | {"A_KEY": "a"})
    attempts = ["touch own", f"touch {project.root}/f", "cat ~/.ssh/id", f"cat {project.root}/.env"]
    script = "".join(f"({each}) >/dev/null 2>&1; echo $?\n" for each in [*attempts, connect])
    launch = taskp.Launch(
        "step",
        argv=["bash", "-c", script + "echo ${A_KEY-no} $B_KEY"],
        cwd=scratch,
        env={**workspace.env, "B_KEY": "fake"},
        streams=Streams(stdout=print, stderr=print),
        cancel=Cancel(),
    )
    with confined_to(workspace, launch, scratch):
        said = subprocess.check_output(
            launch.argv,
            cwd=scratch,
            env=launch.env,
            pass_fds=launch.pass_fds,
            preexec_fn=lambda: [each() for each in launch.preexec],
        )
    assert said.split() == b"0 1 1 1 1 no fake".split()
