import re

TARGET = "inputs: [{name: target, default: app}]"


def mark(skills, name, head=""):
    skills.add(name, head, f"echo {name} >>marks")


def test_a_global_skill_is_told_why_it_cannot_need_the_projects(project):
    project.skill("own", "---\ndescription: d\n---\n```bash\ntrue\n```\n")
    project.skill("global", "---\ndescription: d\nneeds: [own]\n---\n", at=project.home)
    assert "only a nearer project has one" in project.run("run", "global").err


def test_a_shared_need_runs_once_and_exports_reach_every_skill_above(skills):
    skills.add("setup", "", "echo setup >>marks; export A=1 B=1; plain=1")
    skills.add("a", "needs: setup", 'echo "a$A" >>marks; export B=2')
    skills.add("b", "needs: [setup]", 'echo "b$B" >>marks')
    skills.add("top", "needs: [a, b, setup]", 'echo "$A $B ${plain-unset}"')
    result = skills.run("top")
    assert (result.output, skills.marks) == ("1 2 unset\n", ["setup", "a1", "b1"])
    assert [need["skill"] for need in result.to_json()["needs"]] == ["setup", "a", "b"]


def test_a_need_runs_once_for_each_set_of_inputs(skills):
    skills.add("build", TARGET, "echo {{target}}")
    needs = (
        'needs: [build, {skill: build, set: {target: app}}, {skill: build, set: {target: "{{t}}"}}]'
    )
    skills.add("top", f"{needs}\ninputs: [{{name: t, required: false}}]")
    assert skills.run("top").output == "app\n"
    assert skills.run("top", {"t": "$(exit); x"}).output == "app\n$(exit); x\n"
    assert skills.run("top", {"t": "app"}).output == "app\n"
    assert skills.run("top", {"t": "app"}, no_needs=True).output == ""


def test_everything_is_checked_and_asked_before_anything_runs(skills):
    mark(skills, "first")
    skills.add("ask", "inputs: [{name: who}, {name: n, default: '1'}]", "echo {{who}}{{n}}")
    skills.add("top", "needs: [first, ask]")
    error = skills.refusal("top")
    assert error.message == "top needs ask: missing input: who"
    assert "{skill: ask, set: {who: ...}}" in error.hint
    skills.add("ask2", "requires: no-such-program", "true")
    skills.add("top2", "needs: [first, ask2]")
    assert "no-such-program" in skills.refusal("top2").message
    assert skills.marks == []
    assert skills.run("top", answers=["me"]).output == "me1\n"
    assert skills.frontend.asked == ["ask: who"]


def test_cycles_and_unknown_names_are_errors_for_a_run_and_for_check(skills):
    mark(skills, "a", "needs: b")
    mark(skills, "b", "needs: c")
    mark(skills, "c", "needs: b")
    assert skills.problems("a") == ["needs form a cycle: a -> b -> c -> b"]
    assert skills.refusal("a").message == skills.problems("a")[0]
    skills.add("build", TARGET, "true")
    mark(skills, "d", 'needs: [biuld, {skill: build, set: {tagret: "{{x}}"}}]')
    assert sorted(skills.problems("d")) == [
        'build has no input "tagret"',
        'd needs biuld: no skill named "biuld"',
        'unknown variable "x"',
    ]


def test_a_need_is_looked_up_from_the_project_of_the_skill_that_needs_it(skills, project):
    skills.add("top", "needs: setup")
    skills.add("setup", "", "echo outer")
    skills.add("setup", "", "echo inner", at=project.root / "sub")
    (project.root / ".git").mkdir()
    assert skills.run("top", cwd="sub").output == "outer\n"


def test_a_failed_need_starts_nothing_more_and_only_on_failure_follows(skills):
    skills.add("bad", "", "exit 3")
    mark(skills, "later")
    hooks = ", ".join(f"{p}: echo {p} >>marks" for p in ("before", "after", "on_failure"))
    mark(skills, "top", f"needs: [bad, later]\nhooks: {{{hooks}}}")
    result = skills.run("top", undo=False)
    assert (result.status, skills.marks) == ("failed", ["on_failure"])
    assert result.error.message.startswith("the need bad: step 1")


def test_a_need_that_waits_for_a_person_stops_the_run(skills):
    skills.add("careful", "", "@confirm|echo careful >>marks")
    mark(skills, "top", "needs: careful")
    assert (skills.run("top").exit_code, skills.marks) == (5, [])
    assert (skills.run("top", yes=True).ok, skills.marks) == (True, ["careful", "top"])


def test_undo_does_not_reach_needs(skills):
    skills.add("setup", "", "true", "@undo|echo setup >>marks")
    skills.add("top", "needs: setup", "true", "@undo|echo top >>marks", "false")
    assert (skills.run("top").status, skills.marks) == ("failed", ["top"])


def test_jobs_run_needs_together_with_whole_labelled_lines(skills, project):
    for own, other in ("ab", "ba"):
        flood = f"for i in {{1..20}}; do printf {own}; printf '{own}%.0s' {{1..9999}}; echo; done"
        skills.add(own, "", f"{skills.meet(own, other)}; {flood}; printf {own}-error >&2")
    skills.add("top", "needs: [a, b]", "echo top")
    done = project.run("run", "top", "--jobs", "2")
    lines = [f"[{own}] {own * 10_000}" for own in "ab" for _ in range(20)]
    assert sorted(done.out.splitlines()) == [*lines, "top"]
    assert "[a] a-error\n" in done.err


def test_parallel_needs_ask_one_at_a_time_and_a_failure_starts_no_other(skills, terminal):
    for own, other in ("ab", "ba"):
        skills.add(own, "", f"@confirm|:\necho {own} >>marks; {skills.meet(own, other)}; false")
    mark(skills, "c")
    skills.add("top", "needs: [a, b, c]")
    child = terminal("taskp top --jobs 2; echo status $?")
    waiting = {"a", "b"}
    while waiting:
        child.expect(rf"\(:\) of ([{''.join(waiting)}])\?.*\(y/N\)")
        waiting.remove(child.match[1])
        child.send("y\r")
    child.expect("status 1")
    assert sorted(skills.marks) == ["a", "b"]


def test_nested_runs_and_batch_rows_share_needs(skills, project):
    skills.add("setup", "", "echo setup >>marks; export API_TOKEN=s3cr3t-$RANDOM-value")
    skills.add("part", f"needs: setup\n{TARGET}", 'echo "${API_TOKEN:0:3}" >>marks')
    skills.add("top", "", "@parallel|taskp run part", "@parallel|taskp run part")
    assert (skills.run("top").ok, skills.marks) == (True, ["setup", "s3c", "s3c"])
    project.write("marks", "")
    project.write("rows.csv", "target\na\nb\nc\n")
    assert project.run("run", "part", "--each", "rows.csv", "--jobs", "3").code == 0
    assert skills.marks == ["setup", "s3c", "s3c", "s3c"]


def test_a_nested_run_checks_the_sources_of_a_need_again(skills):
    skills.add("build", "sources: code", "cat code")
    skills.add("test", "needs: build")
    skills.add("watch", "", "for n in 1 1 2; do echo $n >code; taskp run test; done")
    assert skills.run("watch").output == "1\n2\n"


def test_an_action_may_have_needs_and_no_section(skills, project):
    actions = 'actions: {all: {needs: ["s:one"]}, one: {}, typo: {needs: [one]}}'
    project.skill("s", f"---\n{actions}\n---\n## action:one\n```bash\necho 1\n```\n")
    assert skills.run("s:all").output == "1\n"
    assert '"s:one"' in skills.refusal("s:typo").hint


def test_check_warns_of_a_skill_that_has_the_name_of_a_command(skills, project):
    skills.add("check", "", "true")
    assert "use `taskp run check`" in project.run("check").out


def test_resume_continues_a_need_and_restores_the_exports_of_finished_ones(skills, project):
    skills.add("setup", "", "echo setup >>marks; export WORK=dir")
    skills.add("flaky", "needs: setup", "echo one >>marks", 'test -e mended; echo "$WORK" >>marks')
    skills.add("top", "needs: flaky", 'echo "top-$WORK" >>marks')
    assert not skills.run("top").ok
    project.write("mended", "")
    assert project.run("resume").code == 0
    assert skills.marks == ["setup", "one", "dir", "top-dir"]


def test_resume_never_goes_on_without_the_secret_that_a_need_exported(skills, project):
    skills.add("login", "", "export API_TOKEN=a-long-secret")
    skills.add("top", "needs: login", "true", 'test -e mended; echo "$API_TOKEN" >>marks')
    assert not skills.run("top").ok
    project.write("mended", "")
    done = project.run("resume")
    assert (done.code, "API_TOKEN" in done.err, skills.marks) == (5, True, [])
    assert (project.run("resume", "--yes").code, skills.marks) == (0, ["a-long-secret"])


def test_a_resumed_batch_keeps_the_need_that_a_finished_row_ran(skills, project):
    skills.add("setup", "", "echo setup >>marks; export WORK=$RANDOM$RANDOM")
    finish = (
        'test {{target}} = a -o -e mended; test "$WORK" = "$(cat work)"; echo {{target}} >>marks'
    )
    skills.add("row", f"needs: setup\n{TARGET}", 'echo "$WORK" >work', finish)
    project.write("rows.csv", "target\na\nb\n")
    assert project.run("run", "row", "--each", "rows.csv").code == 1
    project.write("mended", "")
    assert (project.run("resume").code, skills.marks) == (0, ["setup", "a", "b"])
    assert not list(project.home.rglob("shared-*"))


def test_resume_warns_that_the_sources_of_a_finished_need_have_changed(skills, project):
    project.write("code", "1")
    skills.add("build", "sources: code", "true")
    skills.add("test", "needs: build", "test -e mended")
    assert not skills.run("test").ok
    project.write("code", "2")
    assert "code has changed since build ran" in project.run("resume").err


def test_an_undo_gets_the_exports_of_needs_which_do_not_run_again(skills, project):
    skills.add("setup", "", "echo setup >>marks; export WORK=dir")
    skills.add("top", "needs: setup", "true", '@undo|echo "$WORK" >>marks', "false")
    result = skills.run("top", undo=False)
    assert project.run("runs", "undo", result.run_id, "--yes").code == 0
    assert skills.marks == ["setup", "dir"]


def test_plans_and_help_show_needs(skills, project):
    skills.add("build", TARGET, "make {{target}}")
    skills.add("top", "needs: [{skill: build, set: {target: lib}}]\nlock: true")
    plan = skills.run("top", dry_run=True).output
    assert re.search(r"needs: build target=lib\n.*make lib", plan, re.S)
    shown = project.run("show", "top").out
    assert re.search(r"needs +\{skill=build, set=\{target=lib\}\}\n +lock +true", shown)


def test_an_export_that_no_needs_leaves_out_is_never_empty(skills):
    skills.add("setup", "hooks: {before: export B=1}", "export DIR=sub")
    skills.add("middle", "needs: setup")
    skills.add("top", "needs: middle", 'echo "build/$DIR$B" >>marks')
    assert "--no-needs leaves out setup" in skills.run("top", no_needs=True).error.message
    assert not skills.run("top", no_needs=True, env={"DIR": "own"}).ok
    assert skills.run("top", no_needs=True, env={"DIR": "own", "B": "2"}).ok
    assert skills.marks == ["build/own2"]


def test_needs_can_unset_a_variable_and_each_add_to_the_path(skills):
    skills.add("a", "", "export PATH=/a:$PATH; unset PROFILE")
    skills.add("b", "", "export PATH=/b:$PATH:/z")
    skills.add("top", "needs: [a, b]", 'echo "${PROFILE-none} ${PATH:0:6} ${PATH##*:}"')
    assert skills.run("top", env={"PROFILE": "prod"}).output == "none /b:/a: /z\n"


def test_a_need_that_fails_runs_once_in_a_batch(project, skills):
    skills.add("setup", "", "echo setup >>marks; test -e ok")
    skills.add("top", f"needs: setup\n{TARGET}", "echo {{target}} >>marks")
    project.write("rows.csv", "target\na\nb\n")
    assert project.run("run", "top", "--each", "rows.csv").code == 1
    project.write("ok", "")
    assert project.run("resume").code == 0
    assert skills.marks == ["setup", "setup", "a", "b"]


def test_a_need_runs_again_for_another_value_of_a_variable_that_it_expands(skills):
    skills.add("login", "", 'export ROLE=${ROLE:-admin}; echo "$STAGE" >>marks')
    skills.add("deploy", "needs: login")
    skills.add("all", "needs: login", "taskp run deploy; STAGE=prod taskp run deploy")
    assert skills.run("all", env={"STAGE": "test"}).ok and skills.marks == ["test", "prod"]


def test_an_untrusted_dry_run_passes_a_computed_input_on_as_a_placeholder(project, skills):
    skills.add("build", "inputs: [{name: e, type: select, choices: [a, b]}]", "echo {{e}}")
    needs = 'needs: [{skill: build, set: {e: "{{e}}"}}]'
    skills.add("top", f"{needs}\ninputs: [{{name: e, default: {{run: echo a}}}}]")
    assert "<e>" in skills.run("top", dry_run=True, env={"TASKP_TRUST": ""}).output


def test_a_hook_is_refused_if_it_reads_the_export_of_a_need_that_failed(skills):
    skills.add("setup", "", "false; export DIR=sub")
    skills.add("top", "needs: setup\nhooks: {on_failure: 'echo build/$DIR >>marks'}", "true")
    assert not skills.run("top").ok and skills.marks == []


def test_a_python_step_is_refused_if_it_looks_up_an_export_that_was_left_out(project, skills):
    skills.add("setup", "", "export DIR=sub")
    code = 'import os; print(os.environ.get("DIR"))'
    project.skill("top", f"---\ndescription: d\nneeds: setup\n---\n```python run\n{code}\n```\n")
    assert "needs $DIR" in skills.run("top", no_needs=True).error.message
    assert skills.run("top").output == "sub\n"


def test_a_need_runs_again_once_a_step_has_rewritten_its_dotenv_file(skills):
    skills.add("migrate", "dotenv: .env", "echo $DB >>marks")
    skills.add("deploy", "needs: [migrate]", "true")
    skills.add("all", "", "for db in x y y; do echo DB=$db >.env; taskp run deploy; done")
    assert skills.run("all").ok
    assert skills.marks == ["x", "y"]
