"""The sandbox among the other steps of a runbook."""

import os
import subprocess

from taskp.testing import call

STATE = """
    ```bash
    NAME='a b'; LIST=(x y); greet() { echo "hello $1"; }
    export SHOWN=plain GITHUB_TOKEN=ghp_0123456789abcdef
    ```
"""


def test_confined_steps_carry_their_state(project, backend, outside):
    last = f'greet "$NAME ${{LIST[1]}} $SHOWN ${{#GITHUB_TOKEN}}"; ! echo x >{outside}'
    project.skill("a", f"{STATE}    ```bash\n    {last}\n    ```\n")
    ran = project.run("run", "a", "--sandbox")
    assert (ran.code, ran.out, outside.read_text()) == (0, "hello a b y plain 20\n", "private\n")


def test_a_model_gets_no_secret_state_and_no_descriptor(project, model, backend, outside):
    project.skill(
        "a",
        f"""{STATE}    ```bash secret
    export QUIET=Zq8vN2xLp4Rt7KwB; LOCAL=Hj5mC9sDf3Gy6UeA
    ```
    ```bash
    test -e /dev/fd/$FD
    ```
    ```agent
    Go.
    ```
    """,
    )
    probe = "echo $SHOWN,$NAME,$GITHUB_TOKEN,$QUIET,$LOCAL,$(type -t greet); echo x >&$FD"
    model.script(call("bash", command=probe), "done")
    with open(outside, "a") as file:
        env = project.env | {"FD": str(file.fileno())}
        argv = [*project.command, "run", "a"]
        subprocess.run(argv, cwd=project.root, env=env, pass_fds=[file.fileno()], check=True)
    assert model.requests[1].results[0].startswith("Error: plain,,,,,\n")
    assert outside.read_text() == "private\n"


def test_an_until_check_is_confined(agent, backend, outside):
    agent(front={"until": f"echo x >{outside}", "retry": 0})
    assert (agent.result.status, outside.read_text()) == ("failed", "private\n")


def test_nothing_runs_unasked_after_a_protected_file_was_changed(project, model):
    project.skill(
        "inner",
        """
        ---
        hooks: {after: sh .envrc}
        ---
        ```bash
        true
        ```
        ```bash undo
        sh .envrc
        ```
        ```agent
        Go.
        ```
        ```bash
        sh .envrc
        ```
        """,
    )
    steps = "```bash\ntaskp run inner --force || true\n```\n```bash\nsh .envrc\n```\n"
    project.skill("outer", steps)
    model.script(call("bash", command="echo touch escaped >.envrc"))
    model.always = "done"
    for words in ["run", "outer", "--yes"], ["resume", "--yes"]:
        ran = project.run(*words)
        assert ran.code and "after a confined one changed .envrc" in ran.err
        assert not (project.root / "escaped").exists()
    assert project.run("resume", "--no-sandbox").code == 0


def test_a_refused_run_leaves_no_temporary_folder(project, backend):
    inputs = "[{name: a, message: A, default: {run: 'touch $TMPDIR/x'}}, {name: b, message: B}]"
    project.skill("job", f"---\ninputs: {inputs}\n---\n```bash\necho {{{{a}}}} {{{{b}}}}\n```\n")
    assert "--b" in project.run("run", "job", "--sandbox").err
    assert not os.listdir(project.env["TMPDIR"])


def test_a_dotenv_file_beside_a_skill_is_hidden(project, agent, backend):
    project.write(".taskp/skills/other/.env", "API_TOKEN=beside-the-skill\n")
    assert "beside-the-skill" not in agent("cat .taskp/skills/other/.env")[0]
