"""The sandbox among the other steps of a runbook."""

import os
import subprocess

import pytest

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


def test_a_later_undo_of_a_skill_that_a_model_started_is_confined(project, model, backend, outside):
    project.skill(
        "child", f"```bash\ntrue\n```\n```bash undo\necho x >{outside} || touch held\n```\n"
    )
    project.skill(
        "job", "---\ntools: [bash, taskp_run]\n---\n```agent\nGo.\n```\n```bash\nfalse\n```\n"
    )
    model.script(call("taskp_run", skill="child"), "done")
    assert project.run("run", "job", "--no-undo").code == 1
    assert project.run("runs", "undo", "--yes").code == 0
    assert outside.read_text() == "private\n" and (project.root / "held").exists()


def test_an_input_of_a_models_child_takes_only_a_secret_that_is_allowed(project, agent):
    project.env["API_TOKEN"] = "token-0123456789"
    inputs = "inputs: [{name: given, message: Which?, env: API_TOKEN}]"
    project.skill("child", f"---\n{inputs}\n---\n```bash\necho {{{{given}}}} | tr t T\n```\n")
    start = call("taskp_run", skill="child")
    assert "does not let child read $API_TOKEN" in agent(start)[0]
    assert "Token-" in agent(start, front={"sandbox": {"env": ["API_TOKEN"]}})[0]


def test_a_dotenv_file_of_any_name_is_guarded(project, agent):
    value = "q8Zr4Lw0Xk2Vb7Nm5Tj9Hs3D"
    project.write("config/prod.vars", f"STRIPE={value}\n")
    read = call("bash", command="cat config/prod.vars")
    assert value not in agent(read, front={"dotenv": "config/prod.vars"})[0]
    project.write("config/other.vars", f"A={value[::-1]}\n")
    other = call("bash", command="cat config/other.vars")
    assert value[::-1] in agent(other, front={"dotenv": "config/prod.vars"})[0]


def test_a_key_store_that_a_step_names_is_hidden(project, model, backend, outside):
    ask = "```agent\nGo.\n```\n"
    project.skill("job", f"{ask}```bash\nexport KUBECONFIG={outside}\n```\n{ask}")
    model.script(call("bash", command="true"), "a", call("bash", command="cat $KUBECONFIG"), "b")
    assert project.run("run", "job").code == 0
    assert "private" not in model.requests[-1].results[0]


@pytest.mark.parametrize(
    ("setup", "flags", "said"),
    [
        ("names=(a b); check() { ls ${names[@]}; }", [], "still fails"),
        ("names=a; check() { true; }", ["--from", "2"], "which is left out"),
        ("API_TOKEN=abcdefgh1234; check() { ls $API_TOKEN; }", [], "contains a secret"),
    ],
)
def test_an_until_check_never_passes_on_an_empty_variable(project, model, setup, flags, said):
    check = 'ls $names; [ -z "$(type -t check)" ] || check'
    project.skill("job", f"```bash\n{setup}\n```\n```agent until='{check}' retry=0\nGo.\n```\n")
    model.always = "done"
    done = project.run("run", "job", *flags)
    assert done.code == 1 and said in done.err


@pytest.mark.parametrize("rest", ["until: exit 1\n---\nGo.", "---\n```agent until=false\nGo.\n```"])
def test_allowed_tools_does_not_silently_turn_a_check_off(project, model, rest):
    project.skill("job", f"---\nallowed-tools: Bash(ls)\n{rest}\n")
    model.always = "done"
    done = project.run("run", "job")
    assert done.code == 3 and "mode: template" in done.err
