"""Running a skill from Python."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import taskp
from taskp.process import Cancel

SKILL = """
    ---
    inputs:
      - {name: env, type: select, choices: [a, b]}
      - {name: n, type: number, message: "How many for {{env}}?"}
    ---
    ```bash
    echo {{env}} {{n}} "$(basename "$PWD")" "$WHO"; echo aside >&2
    ```
"""


def test_runs_share_a_process_and_leave_it_alone(project, capfd):
    project.skill("s", SKILL, at=project.home)
    before = os.getcwd(), dict(os.environ)

    def run(n):
        directory = project.root / f"d{n}"
        directory.mkdir()
        return taskp.run(
            "s", {"env": "a", "n": n}, cwd=directory, env=project.env | {"WHO": f"w{n}"}
        )

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, range(8)))
    assert [result.output for result in results] == [f"a {n} d{n} w{n}\n" for n in range(8)]
    assert all(result.ok and "aside" in result.log for result in results)
    assert (os.getcwd(), dict(os.environ)) == before
    assert capfd.readouterr() == ("", "")


def test_a_front_end_is_asked_with_earlier_answers_filled_in(project):
    project.skill("s", SKILL)
    asked = []

    class Person(taskp.Frontend):
        def ask(self, question):
            asked.append((question.message, question.widget, question.fault("x")))
            return {"env": "b", "n": "2"}[question.name]

    result = taskp.run("s", cwd=project.root, env=project.env, frontend=Person())
    assert result.output.startswith("b 2")
    assert asked == [
        ("env", "choice", '"x" is not one of a, b'),
        ("How many for b?", "line", '"x" is not a number'),
    ]


def test_a_refusal_raises(project):
    project.skill("s", SKILL)
    with pytest.raises(taskp.MissingInputError):
        taskp.run("s", cwd=project.root, env=project.env)
    with pytest.raises(taskp.TaskpError, match='run option "modle"'):
        taskp.run("s", cwd=project.root, env=project.env, modle="x")
    with pytest.raises(TypeError, match="a list of words"):
        taskp.run("s", cwd=project.root, env=project.env, arguments="-la")


def test_cancelling_stops_the_step_and_runs_after(project):
    project.skill("s", "---\nhooks: {after: touch after}\n---\n```sh\ntouch begun; sleep 60\n```")
    cancel = Cancel()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(taskp.run, "s", cwd=project.root, env=project.env, cancel=cancel)
        project.wait_for("begun")
        cancel.set()
    assert (running.result().status, running.result().exit_code) == ("cancelled", 143)
    assert (project.root / "after").exists()


def test_every_public_name_exists():
    assert [name for name in taskp.__all__ if getattr(taskp, name, None) is None] == []
