"""`taskp run --each`."""

import signal

import pexpect
import pytest

import taskp

MARK = "echo {{name}} >>marks"
PASSWORD = "{name: name}, {name: token, type: password, message: 'Token?'}"


def test_each_row_is_a_child_run_with_a_json_line_and_a_failure_stops_no_other(batch, project):
    batch.skill("echo {{name}}; echo note >&2; test {{name}} != bad")
    batch.rows("name\n007\n\nbad\n$(id) *\n")
    done = batch.run()
    lines = batch.lines(done.out)
    assert [(r["row"], r["status"], r["output"]) for r in lines] == [
        (1, "success", "007\n"),
        (2, "failed", "bad\n"),
        (3, "success", "$(id) *\n"),
    ]
    assert done.code == 1
    assert "row 2 | note\nrow 2 (line 4): step 1" in done.err
    assert "error: 2 of 3 rows succeeded, 1 failed\nTo continue: taskp resume" in done.err
    *rows, whole = project.run("runs", "--all", "--json").json
    assert {(r["run_id"], r["parent_id"]) for r in rows} == {
        (line["run_id"], whole["run_id"]) for line in lines
    }
    single = project.run("run", "s", "--name", "a", "--json").json
    assert lines[0].keys() == {"row", "inputs", *single}


def test_jobs_run_side_by_side_and_their_lines_never_mix(batch):
    meet = "until [[ $(wc -l <marks) -ge 4 ]]; do sleep 0.02; done"
    batch.skill(f"{MARK}; {meet}; printf '%0200000d' {{{{name}}}}; printf '\\xff'")
    batch.rows("name\n" + "\n".join("1234567"))
    done = batch.run("--jobs", "4")
    assert batch.column(done.out, "output") == [f"{n:0200000}\ufffd" for n in range(1, 8)]


def test_rows_take_turns_by_default(batch):
    batch.skill(f"mkdir turn; sleep 0.05; {MARK}; rmdir turn")
    batch.rows("name\na\nb\nc\n")
    assert (batch.run().code, batch.marks) == (0, ["a", "b", "c"])


def test_every_fault_is_reported_before_any_row_runs(batch):
    batch.skill(inputs="{name: name}, {name: size, type: integer}")
    batch.rows("name,size\na,1\nb,x\n,2\n,3\n" + "".join(f"c,y{n}\n" for n in range(30)))
    err = batch.refusal()
    assert 'size: "x" is not a whole number\n  rows.csv:3\n  3 | b,x' in err
    assert "missing input: name (and in 1 more row)\n  rows.csv:4" in err
    assert "rows.csv has 12 more faults" in err


def test_a_value_comes_from_its_cell_the_command_line_the_environment_or_the_default(batch):
    inputs = "{name: name, default: d}, {name: all}, {name: e, env: E}, {name: o, required: false}"
    batch.skill("echo {{name}}:{{all}}:{{e}}:{{o}}", inputs=inputs)
    batch.rows("name,e\na,\n,own\n")
    done = batch.run("--set", "all=x", env={"E": "env"})
    assert batch.column(done.out, "output") == ["a:x:env:\n", "d:x:own:\n"]
    assert "name is given twice" in batch.refusal("--all", "x", "--set", "NAME=b")
    assert "or add a column to rows.csv" in batch.refusal()


def test_a_cell_gives_its_choice_in_any_case_unless_two_could_be_meant(batch):
    batch.skill("echo {{name}}", inputs="{name: name, type: select, choices: [dev, mb, MB]}")
    batch.rows("name\nDev\nMB\nmb\n")
    assert batch.column(batch.run().out, "output") == ["dev\n", "MB\n", "mb\n"]
    batch.rows("name\nMb\n")
    assert '"Mb" is not one of dev, mb, MB' in batch.refusal()


def test_a_dry_run_plans_every_row_and_leaves_no_trace(batch, project):
    batch.rows("name\na\nb\n")
    plans = batch.run("--dry-run").out
    assert "row 2 (line 3): Plan for s" in plans and "echo b >>marks" in plans
    assert batch.column(batch.run("--dry-run", "--json").out, "status") == ["planned"] * 2
    assert (batch.marks, project.run("runs", "--json").json) == ([], [])


def test_steps_do_not_read_the_batch_s_stdin(batch):
    batch.skill("cat")
    batch.rows("name\na\n")
    assert batch.column(batch.run(stdin="meant for nobody").out, "output") == [""]


def test_no_rows_is_a_warning_and_no_file_is_an_error(batch):
    assert "cannot read rows.csv: no such file" in batch.refusal()
    batch.rows("")
    assert "rows.csv is empty" in batch.refusal()
    batch.rows("name\n")
    assert "has no rows" in batch.refusal(code=0)


def test_the_flags_need_each_and_the_command_line(batch, project):
    done = project.run("run", "s", "--pool", "threads")
    assert (done.code, done.err) == (2, "error: --pool needs --each\n")
    assert '--jobs cannot be "0"' in batch.refusal("--jobs", "0", code=2)
    assert 'did you mean "threads"' in batch.refusal("--pool", "thread", code=4)
    with pytest.raises(taskp.TaskpError, match="only with `taskp run`"):
        taskp.run("s", {"name": "a"}, cwd=project.root, env=project.env, each="rows.csv")


def test_approvals_that_nobody_can_give_refuse_the_whole_batch(batch):
    batch.rows("name\na\nb\n")
    batch.skill(MARK, ("confirm", "true"))
    assert "needs approval, but taskp cannot prompt: not interactive" in batch.refusal(code=5)
    assert batch.run("--only", "1").code == batch.run("--yes").code == 0


def test_a_confirm_step_that_no_row_reaches_needs_no_approval(batch):
    batch.rows("name\na\n")
    head = "description: d\ninputs: [{name: name}, {name: push, type: confirm, default: false}]"
    fences = f"```bash\n{MARK}\n```\n{{{{#if push}}}}\n```bash confirm\ntrue\n```\n{{{{/if}}}}\n"
    batch.project.skill("s", f"---\n{head}\n---\n{fences}")
    assert "needs approval" in batch.refusal("--push", code=5)
    assert batch.run().code == 0


def test_a_gate_holds_for_the_whole_batch(batch):
    batch.skill(inputs="{name: name}, {name: sure, type: confirm}")
    batch.rows("name\na\nb\n")
    assert "stopped" in batch.refusal("--set", "sure=no", code=5)
    assert (batch.run("--yes").code, batch.marks) == (0, ["a", "b"])


def test_on_a_terminal_shared_inputs_are_asked_once_and_approvals_for_each_row(batch, terminal):
    inputs = PASSWORD + ", {name: sure, type: confirm, message: 'Sure of {{name}}?'}"
    batch.skill(("confirm", f"test {{{{token}}}} = hunter'2'; {MARK}; sleep 0.3"), inputs=inputs)
    batch.rows("name\na\nb\nc\n")
    child = terminal("taskp run s --each rows.csv >out")
    for prompt, keys in [
        ("Token?", "hunter2\r"),
        ("Sure of <name>?", "y\r"),
        ("Go ahead with row 1, step 1", "y\r"),
        ("Go ahead with row 2, step 1", "n\r"),
        ("Go ahead with row 3, step 1", "y\r"),
        ("░ 2/3, 1 failed", ""),
        ("2 of 3 rows succeeded, 1 stopped", ""),
    ]:
        child.expect_exact(prompt)
        child.send(keys)
    child.expect(pexpect.EOF)
    assert batch.marks == ["a", "c"]
    assert b"hunter2" not in batch.stored


def test_a_password_in_a_column_is_never_shown_or_stored(batch):
    batch.skill("echo {{token}} >&2; false", inputs=PASSWORD)
    batch.rows("name,token\n,hunter2\n")
    err = batch.refusal()
    assert "rows.csv:2" in err and "hunter2" not in err
    batch.rows("name,token\na,hunter2\n")
    done = batch.run()
    assert batch.column(done.out, "inputs") == [{"name": "a", "token": taskp.MASK}]
    assert "hunter2" not in done.out + done.err and b"hunter2" not in batch.stored


def test_ctrl_c_interrupts_the_rows_under_way_and_starts_no_other(batch, project):
    batch.skill(f"{MARK}; test -e go || sleep 100")
    batch.rows("name\na\nb\nc\n")
    process = batch.spawn("--jobs", "2")
    project.wait_for(lambda: len(batch.marks) == 2)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert (process.returncode, batch.column(out, "status")) == (-signal.SIGINT, ["cancelled"] * 2)
    assert b"2 cancelled, 1 not run" in err and b"taskp resume" in err
    project.write("go", "")
    assert batch.column(project.run("resume").out, "status") == ["stopped", "stopped", "success"]
    accepted = project.run("resume", "--accept", "interrupted")
    assert batch.column(accepted.out, "status") == ["success"] * 2


def test_when_the_reader_goes_no_more_rows_start_and_resume_runs_the_rest(batch, project):
    batch.skill(f"{MARK}; until [[ {{{{name}}}} = a || -e go ]]; do sleep 0.02; done")
    batch.rows("name\na\nb\nc\nd\n")
    process = batch.spawn()
    process.stdout.readline()
    process.stdout.close()
    project.write("go", "")
    assert process.wait() == 141
    assert b"2 of 4 rows succeeded, 2 not run" in process.stderr.read()
    assert (project.run("resume").code, batch.marks) == (0, ["a", "b", "c", "d"])


def test_an_agent_skill_gets_the_model_and_its_usage_adds_up(batch, project, model):
    project.skill("s", "---\ndescription: d\nmode: agent\ninputs: [{name: name}]\n---\n{{name}}")
    model.always = lambda request: request.prompt.strip().upper()
    batch.rows("name\nann\nbob\n")
    done = batch.run("--jobs", "2", "--model", "mock/other")
    assert [text.strip() for text in batch.column(done.out, "output")] == ["ANN", "BOB"]
    assert {request.body["model"] for request in model.requests} == {"other"}
    assert [usage["requests"] for usage in batch.column(done.out, "usage")] == [1, 1]


def test_it_works_without_history(batch):
    batch.rows("name\na\n")
    assert batch.run(env={"TASKP_DISABLE_PLUGINS": "history"}).code == 0
    batch.skill("false", keys="history: false")
    assert "resume" not in batch.run().err
    assert b'"note"' not in batch.stored


def test_set_stands_in_for_a_variable_of_a_left_out_step(batch):
    batch.skill("export API_TOKEN=x", "echo {{name}}$API_TOKEN >>marks")
    batch.rows("name\na\n")
    assert batch.run("--from", "2", "--set", "API_TOKEN=-s3cret-value").code == 0
    assert batch.marks == ["a-s3cret-value"] and b"s3cret" not in batch.stored
