"""Stopping for an approval, `fail`, `until`, and continuing a conversation."""

import json

import pytest

from taskp.testing import Reply, call

PIXEL = bytes.fromhex("89504e470d0a1a0a0000000d4948445200000001000000010806000000")
ALLOWED = "allowed-tools: Bash(mktemp:*)"
COUNTED = call("bash", command="mktemp made.XXX")
GUARDED = call("bash", command="echo ran >>log")


def made(project):
    return len(list(project.root.glob("made.*")))


def kept(project):
    return "".join(path.read_text() for path in project.home.rglob("*.lasting"))


@pytest.mark.parametrize("api_type", ["chat", "anthropic"])
def test_a_call_that_nobody_can_approve_stops_the_run_until_a_resume(
    project, agent, model, api_type
):
    model.configure(project, api_type)
    project.write("shot.png", PIXEL)
    calls = [COUNTED, call("read", path="shot.png"), GUARDED, COUNTED]
    model.script(Reply(reasoning="Hm.", calls=calls), "Done.")
    stopped = agent("--json", head=f"{ALLOWED}\nhooks: {{on_failure: touch failed}}")
    assert (stopped.code, stopped.json["status"], made(project)) == (5, "stopped", 1)
    assert "bash echo ran >>log" in stopped.err and not (project.root / "failed").exists()
    assert project.run("resume").code == 5
    resumed = project.run("resume", "--yes")
    assert (resumed.code, resumed.out, made(project)) == (0, "Done.\n", 2)
    assert (project.root / "log").read_text() == "ran\n"
    first, second = model.requests
    assert len(second.results) == 4 and "image" in json.dumps(second.messages[-1])
    assert second.body["tools"] == first.body["tools"]


def test_resume_can_lift_the_sandbox_for_the_pending_call(project, agent, model):
    project.write(project.root.parent / "diary", "private")
    model.script([call("read", path="../diary"), call("read", path="absent")], "Done.")
    assert agent("--yes").code == 5
    assert project.run("resume", "--yes").code == 5
    assert project.run("resume", "--no-sandbox").code == 0
    assert "private" in model.requests[1].results and len(model.requests) == 2


def test_a_resume_after_a_provider_error_repeats_no_call(project, agent, model):
    model.script(COUNTED, Reply(status=400), "Done.")
    assert agent().code == 1
    assert (project.run("resume").out, made(project)) == ("Done.\n", 1)
    assert model.requests[2].body == model.requests[1].body


def test_a_call_that_a_kill_cut_short_is_not_repeated(project, agent, model):
    model.script(call("bash", command="mktemp made.XXX; while test -e hold; do sleep .1; done"))
    project.skill("a", "---\nmode: agent\n---\nDo it.\n")
    hold = project.write("hold", "")
    process = project.spawn("run", "a")
    project.wait_for(lambda: made(project))
    process.kill()
    process.wait()
    hold.unlink()
    model.script("Done.")
    project.wait_for(lambda: project.run("resume", "--yes", "--accept", "interrupted").code == 0)
    assert made(project) == 1 and "may have run in part" in model.requests[1].results[0]


def test_an_edited_prompt_starts_over(project, agent, model):
    model.script(GUARDED, "Done.")
    assert agent(head=ALLOWED).code == 5
    project.skill("a", "---\nmode: agent\n---\nSomething else.\n")
    assert "starts over" in project.run("resume", "--yes").err
    assert model.requests[1].prompt == "Something else." and not (project.root / "log").exists()


def test_a_skill_that_the_model_starts_resumes_with_it(project, agent, model):
    steps = "```bash\nmktemp made.XXX\n```\n```bash\ntest -e once || { touch once; exit; }\n"
    project.skill("ship", f"{steps}taskp run gate\n```\n")
    project.skill("gate", "```bash confirm\necho shipped >>log\n```\n")
    model.script(call("taskp_run", skill="ship"), call("taskp_run", skill="ship"), "Done.")
    assert (agent(head="tools: [taskp_run]").code, made(project)) == (5, 2)
    assert project.run("resume", "--yes").code == 5
    assert (project.run("resume", "--yes-to", "gate/1").code, made(project)) == (0, 2)
    assert (project.root / "log").read_text() == "shipped\n"


def test_only_the_sub_agent_that_stopped_goes_on(project, agent, model):
    def turn(request):
        if "delegate" in request.tools:
            return "Done." if request.results else call("delegate", items=[1, 2])
        if request.results or "Item: easy" in request.prompt:
            return "Reported."
        return GUARDED

    project.write("TODO.md", "- [ ] easy\n- [ ] hard\n")
    model.always = turn
    project.plugin(
        "asks",
        """
        from taskp import Verdict, hookimpl

        @hookimpl
        def taskp_approve(approval):
            return Verdict("ask", "careful") if approval.name == "bash" else None
    """,
    )
    assert (agent(head="tools: [delegate, bash]").code, len(model.requests)) == (5, 3)
    assert (project.run("resume", "--yes").code, len(model.requests)) == (0, 5)
    assert model.requests[-1].results[0].count("reports:\nReported.") == 2
    assert (project.root / "log").read_text() == "ran\n"


def test_a_message_continues_the_exact_conversation(project, agent, model):
    model.script(COUNTED, "First.", "Second.", "Third.")
    run = agent("--json").json["run_id"]
    assert project.run("resume", run, "--message", " ").code != 0
    assert project.run("resume", run, "--message", "And?").out == "Second.\n"
    assert project.run("resume", run, "--message", "More").out == "Third.\n"
    _, before, _, last = (request.messages for request in model.requests)
    assert last[: len(before)] == before and made(project) == 1
    added = [each["content"] for each in last[len(before) :]]
    assert added == [
        "First.",
        "And?",
        "Second.",
        "More",
    ]


def test_a_message_that_fails_does_not_undo_a_run_that_succeeded(project, model):
    project.skill("a", "```bash\ntouch made\n```\n```bash undo\nrm made\n```\n```agent\nGo.\n```\n")
    model.script("Done.", call("fail", reason="no"))
    run = project.run("run", "a", "--json").json["run_id"]
    assert project.run("resume", run, "--message", "And?").code == 1
    assert (project.root / "made").exists()


def test_until_in_an_agent_skill_is_refused_and_not_ignored(project, model):
    project.write(".claude/skills/a/SKILL.md", "---\nuntil: exit 1\n---\nGo.\n")
    ran = project.run("run", "a")
    assert ran.code == 3 and "mode: agent" in ran.err


def test_a_message_reaches_a_skill_that_is_up_to_date(project, agent, model):
    project.write("in", "1")
    model.script("First.", "Second.")
    run = agent("--json", head="sources: [in]").json["run_id"]
    assert project.run("resume", run, "--message", "And?").out == "Second.\n"


def test_a_message_to_a_stopped_agent_answers_in_place_of_the_call(project, agent, model):
    model.script(GUARDED, "Left it.")
    agent(head=ALLOWED)
    assert project.run("resume", "--message", "Leave it.").out == "Left it.\n"
    assert "did not run" in model.requests[1].results[0] and not (project.root / "log").exists()


def test_the_kept_conversation_has_no_secret_and_needs_history(project, agent, model):
    model.script("Done.", call("bash", command="echo $TASKP_INPUT_PW"), "It is hunter2-hunter.")
    agent(head="history: false")
    assert not kept(project)
    agent("--pw", "hunter2-hunter", head="inputs: [{name: pw, type: password}]", body="{{pw}}")
    assert "It is" in kept(project) and "hunter2" not in kept(project)


def test_fail_fails_the_step_without_an_approval_and_a_resume_starts_over(project, agent, model):
    model.script([call("fail", reason="no tests"), GUARDED], "Done.")
    failed = agent("--approve")
    assert (failed.code, "the model gave up: no tests" in failed.err) == (1, True)
    assert project.run("resume").code == 0
    assert len(model.requests[1].messages) == 2 and not (project.root / "log").exists()


def test_until_hands_a_failure_back_and_prints_only_the_last_answer(project, agent, model):
    model.script("Done?", call("write", path="a b", content=""), "Done.")
    ran = agent("--file", "a b", head="until: ls {{file}} | cat\ninputs: [{name: file}]")
    assert (ran.code, ran.out) == (0, "Done.\n")
    assert "No such file" in model.requests[1].messages[-1]["content"]


@pytest.mark.parametrize(("retry", "answers"), [("", 4), ("retry=0", 1), ("retry=1", 2)])
def test_only_a_passing_check_is_a_success(project, model, retry, answers):
    fences = f"```bash\nWHY=broken\n```\n```agent until='echo $WHY; false' {retry}\nFix.\n```\n"
    project.skill("a", f"{fences}```bash\ntouch later\n```\n")
    model.always = "All fixed!"
    ran = project.run("run", "a")
    assert (ran.code, ran.out, len(model.requests)) == (1, "", answers)
    assert "broken" in ran.err and not (project.root / "later").exists()


def test_a_check_that_waits_for_approval_keeps_the_answer(project, agent, model):
    model.script("Done.")
    assert agent(head="until: 'true'", env={"TASKP_SANDBOX_BACKEND": "none"}).code == 5
    assert (project.run("resume", "--no-sandbox").out, len(model.requests)) == ("Done.\n", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```bash until=true\n:\n```", "goes on an agent fence"),
        ("---\nuntil: 'true'\n---\n```agent\nGo.\n```", "needs `mode: agent`"),
        ("---\nmode: agent\nuntil: ' '\n---\nGo.", "must be a command"),
        ("```agent until='ls {{nope}}'\nGo.\n```", "nope"),
    ],
)
def test_a_check_that_could_not_run_is_refused(project, model, text, message):
    project.skill("a", f"{text}\n")
    ran = project.run("run", "a")
    assert (ran.code, message in ran.err, model.requests) == (3, True, [])
