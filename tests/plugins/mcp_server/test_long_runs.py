"""Runs that outlast a call, and the tools that wait for, cancel and resume them."""

ACCEPT = {"action": "accept"}
BLOCK = "touch begun; until [ -e go ]; do sleep 0.02; done"


def until_done(client, reply, tool="taskp_wait"):
    reply = client.call(tool, {"run_id": reply.run_id})
    return until_done(client, reply) if reply.text.startswith("NOT FINISHED") else reply


def test_a_long_call_returns_unfinished_and_the_run_goes_on(project, serve, skill, version):
    skill("slow", "echo first", BLOCK, "confirm|echo last")
    client = serve("--wait", "0.2", version=version, person=lambda form: ACCEPT)
    early = client.call("slow")
    project.wait_for("begun")
    later = client.call("taskp_wait", {"run_id": early.run_id})
    assert early.failed and later.failed and later.run_id == early.run_id
    assert later.text.startswith("NOT FINISHED: slow is still running, at [2/3]")
    assert "Output so far:\nfirst" in later.text

    # Giving up on a wait does not stop the run.
    waiting = client.begin("tools/call", name="taskp_wait", arguments={"run_id": early.run_id})
    client.send(method="notifications/cancelled", params={"requestId": waiting})
    project.write("go", "")
    done = until_done(client, early)
    assert (done.failed, done.text, done.run_id) == (False, "first\nlast\n", early.run_id)
    assert until_done(client, early).text == done.text and len(client.forms) == 1


def test_a_cancelled_run_cleans_up_and_the_model_cannot_repeat_its_cut_step(project, serve, skill):
    skill("slow", BLOCK, head="hooks: {after: touch cleaned}")
    client = serve("--wait", "0")
    early = client.call("slow")
    project.wait_for("begun")
    ended = until_done(client, early, "taskp_cancel")
    assert ended.failed and "interrupted" in ended.text and (project.root / "cleaned").exists()
    project.write("go", "")
    refused = client.call("taskp_resume", {"run_id": early.run_id})
    assert refused.failed and f"`taskp resume {early.run_id}` in a terminal" in refused.text


def test_resume_repeats_no_finished_step_and_approves_nothing(project, serve, skill):
    skill("ship", "echo built >>log", "test -e ok", "confirm|echo shipped >>log")
    client = serve()
    failed = client.call("ship")
    run = {"run_id": failed.run_id}
    assert failed.failed and "taskp_resume" in failed.text
    project.write("ok", "")
    stopped = client.call("taskp_resume", run)
    assert stopped.failed and f"`taskp resume {failed.run_id}` in a terminal" in stopped.text
    assert "no parameter" in client.call("taskp_resume", run | {"yes": True}).text
    done = serve(person=lambda form: ACCEPT).call("taskp_resume", run)
    assert (done.failed, done.run_id) == (False, failed.run_id)
    assert (project.root / "log").read_text() == "built\nshipped\n"


def test_runs_of_hidden_skills_and_other_projects_are_out_of_reach(project, serve, skill):
    skill("hidden", "test -e ok")
    skill("shared", "test -e ok", at=project.home)
    (elsewhere := project.home / "other").mkdir()
    runs = [project.run("hidden", "--json"), project.run("shared", "--json", cwd=elsewhere)]
    for folder in (project.root, elsewhere):
        project.write(folder / "ok", "")
    client = serve("--deny", "hidden")
    for run_id in [*(run.json["run_id"] for run in runs), "tskp_0", ""]:
        for tool in ("taskp_resume", "taskp_wait", "taskp_cancel"):
            reply = client.call(tool, {"run_id": run_id})
            assert reply.failed and not reply.run_id
            assert "this server" in reply.text
