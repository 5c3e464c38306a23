import json
import signal
import socket
from collections import Counter


def lines(out):
    return {line["row"]: line for line in map(json.loads, out.splitlines())}


def marks(project):
    path = project.root / "marks"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def waiting_skill(project, rows):
    """Each row leaves its name and its worker's in `marks`. Those named slow wait for `go`."""
    project.skill(
        "s",
        f"""
        ---
        description: d
        inputs: [{{name: name}}]
        ---
        ```bash
        cd {project.root}
        echo {{{{name}}}} $WORKER >>marks
        until [[ {{{{name}}}} != slow* || -e go ]]; do sleep 0.05; done
        ```
        """,
    )
    project.write("rows.csv", "\n".join(["name", *rows]))
    return project.spawn("run", "s", "--each", "rows.csv", "--pool", "dask")


def test_workers_get_the_folder_and_use_their_own_keys(project, cluster, model, tmp_path):
    cluster.add_workers("one", "two", API_TOKEN="theirs", MOCK_KEY="their-key")
    project.skill(
        "s",
        """
        ---
        description: d
        actions:
          go:
            description: d
            inputs:
              - {name: code}
              - {name: word}
              - {name: token, type: password, env: API_TOKEN}
        ---
        ## action:go
        ```bash
        {{__skill_dir__}}/bin/greet {{code}} {{word}}
        test {{token}} = theirs
        test ! -e {{__skill_dir__}}/.env
        test -z "${ONLY_HERE-}"
        echo $WORKER >&2
        ```
        """,
    )
    project.write(".taskp/skills/s/bin/greet", '#!/bin/sh\necho "hello $*"\n').chmod(0o755)
    project.write(".taskp/skills/s/.env", "KEY=mine")
    project.write("rows.csv", "code\n" + "".join(f"{n:03}\n" for n in range(1, 13)))
    words = ["--each", "rows.csv", "--pool", "dask"]
    mine = {"API_TOKEN": "mine", "ONLY_HERE": "1", "MOCK_KEY": "my-key"}
    done = project.run("run", "s:go", *words, "--word", "there", env=mine)
    assert done.code == 0, done.err
    rows = lines(done.out)
    assert {n: row["output"] for n, row in rows.items()} == {
        n: f"hello {n:03} there\n" for n in range(1, 13)
    }
    assert {row["session_id"] for row in rows.values()} == {
        project.run("runs", "--json").json[0]["run_id"]
    }
    assert "| one" in done.err and "| two" in done.err

    config = f'[ai.providers.mock]\nbase_url = "{model.url}"\napi_key_env = "MOCK_KEY"\n'
    for worker in ("one", "two"):
        project.config(config, at=tmp_path / worker)
    project.skill("ask", "---\ndescription: d\nmode: agent\ninputs: [{name: code}]\n---\n{{code}}?")
    model.always = "fine"
    done = project.run("run", "ask", *words, "--model", "mock/m", env=mine)
    assert done.code == 0, done.err
    keys = {dict(r.headers.items()).get("authorization") for r in model.requests}
    assert (len(model.requests), keys) == (12, {"Bearer their-key"})


def test_a_row_on_a_killed_worker_is_reported_and_runs_again_only_when_approved(project, cluster):
    cluster.add_workers("one", "two")
    names = ["slow-a", "slow-b", "c", "d", "e"]
    batch = waiting_skill(project, names)
    project.wait_for(lambda: len(marks(project)) == 2)
    victim, worker = marks(project)[0]
    cluster.processes[worker].kill()
    cluster.processes[worker].wait()
    project.write("go", "")
    out, err = batch.communicate()
    statuses = {row["inputs"]["name"]: row["status"] for row in lines(out).values()}
    assert statuses == dict.fromkeys(names, "success") | {victim: "lost"}
    assert batch.returncode == 1
    assert b"its worker died" in err and b"4 of 5 rows succeeded, 1 lost" in err

    unasked = project.run("resume")
    assert (unasked.code, unasked.out) == (1, "")
    assert "may have been done" in unasked.err
    assert Counter(name for name, _ in marks(project)) == Counter(names)
    assert project.run("resume", "--yes").code == 0
    assert Counter(name for name, _ in marks(project)) == Counter([*names, victim])


def test_the_row_of_the_last_worker_is_reported_without_waiting_for_another(project, cluster):
    cluster.add_workers("one")
    batch = waiting_skill(project, ["slow"])
    project.wait_for("marks")
    cluster.processes["one"].kill()
    assert lines(batch.communicate()[0])[1]["status"] == "lost"


def test_ctrl_c_reaches_the_workers_and_resume_goes_on(project, cluster):
    cluster.add_workers("one")
    batch = waiting_skill(project, ["slow", "b"])
    project.wait_for("marks")
    batch.send_signal(signal.SIGINT)
    assert {n: row["status"] for n, row in lines(batch.communicate()[0]).items()} == {
        1: "cancelled"
    }
    assert batch.returncode == -signal.SIGINT
    project.write("go", "")
    assert list(lines(project.run("resume", "--accept", "interrupted").out)) == [1, 2]


def test_a_dead_scheduler_loses_only_the_rows_under_way(project, cluster):
    cluster.add_workers("one")
    batch = waiting_skill(project, ["slow", "b", "c"])
    project.wait_for("marks")
    cluster.processes["scheduler"].kill()
    out, err = batch.communicate()
    assert {n: row["status"] for n, row in lines(out).items()} == {1: "lost"}
    assert b"1 lost, 2 not run" in err and b"Traceback" not in err, err.decode()


def test_a_scheduler_must_be_named_and_reachable(project):
    project.skill("s", "---\ndescription: d\ninputs: [{name: a}]\n---\n```bash\ntrue\n```")
    words = ["run", "s", "--each", "-", "--pool", "dask"]
    unnamed = project.run(*words, stdin="a\n1\n")
    assert unnamed.code == 4 and "needs a scheduler" in unnamed.err
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        project.config(f'[dask]\nscheduler = "tcp://127.0.0.1:{deaf.getsockname()[1]}"')
        unreached = project.run(*words, stdin="a\n1\n")
    assert unreached.code == 4 and "cannot reach the Dask scheduler" in unreached.err
    assert "Traceback" not in unreached.err
