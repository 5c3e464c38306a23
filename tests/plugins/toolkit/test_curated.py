import json

import pytest

from taskp import TaskpError

AWKWARD = 'b  c it\'s "q" $(touch M) * ${other}\n; touch M'


def cmd(*words, **more):
    return {"type": "cmd", "command": list(words), **more}


def steps(*backends, **more):
    return {"type": "composite", "steps": list(backends), **more}


def branches(condition, **cases):
    return {"type": "conditional", "condition": condition, "branches": cases}


@pytest.mark.parametrize(
    "command",
    [["words", "<${v}>"], "words \\<${v}\\>", 'words "<${v}>"', "words '<${v:-no}>'"],
)
def test_a_param_stays_one_word_of_text(kit, command):
    kit.workflow({"command": command}, [{"name": "--v"}])
    assert kit.run("app", {"v": AWKWARD}).output == f"[<{AWKWARD}>]\n"
    assert not (kit.project.root / "M").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", "echo ${v}"],
        ["python3", "-c", "print(${v})"],
        "echo $((${v}))",
        "eval echo ${v}",
        "v=${v}; eval echo $v",
        'v=${v}; w=$(echo "$v" | tr X Y); eval echo $w',
        "v=${v}; w=${v%.c}; echo $((w))",
        'v=${v}; python3 -c "print($v)"',
    ],
)
def test_a_param_is_refused_where_it_would_be_code_before_any_step_runs(kit, command):
    kit.workflow(steps(cmd("touch", "M", append=False), {"command": command}), [{"name": "--v"}])
    with pytest.raises(TaskpError, match=r"^\$\{v\} (is used in|reaches)"):
        kit.run("app", {"v": "a[$(touch M)]"})
    assert not (kit.project.root / "M").exists()
    assert kit.run("app", {"v": "4"}).output == "4\n"


def test_a_param_that_only_sits_near_code_is_not_refused(kit):
    command = 'v=${v}; n=${#v}; m=$(words "$v" | wc -l); V=$v awk "BEGIN { print $((n + m)) }"'
    kit.workflow({"command": command}, [{"name": "--v"}])
    assert kit.run("app", {"v": "a; b"}).output == "5\n"


@pytest.mark.parametrize("command", ['python3 -c "print($1)"', "n=$1; echo $((n))"])
def test_an_argument_that_is_pasted_into_code_is_refused(kit, command):
    kit.cmd(command)
    with pytest.raises(TaskpError, match=r"^\$\{1\} reaches"):
        kit.run("app", arguments=["a[$(touch M)]"])
    assert kit.run("app", arguments=["4"]).output == "4\n"
    kit.cmd('python3 -c "$1"')
    assert kit.run("app", arguments=["print(2 + 2)"]).output == "4\n"


def test_a_capture_is_refused_there_too(kit):
    kit.workflow(steps(cmd("echo", "; touch M", capture="v"), cmd("sh", "-c", "echo ${v}")))
    assert "is refused" in kit.run("app").error.message
    assert not (kit.project.root / "M").exists()


def test_params_are_typed_and_those_not_mentioned_are_appended(project, kit):
    params = [
        {"name": "target"},
        {"name": "--max-count", "type": "int", "default": 3},
        {"name": "--ratio", "type": "float"},
        {"name": "--env", "choices": ["dev", "prod"]},
        {"name": "--force", "action": "store_true"},
        {"name": "--json", "type": "bool"},
        {"name": "-n"},
        {"name": "--no-cache", "action": "store_false", "dest": "cache"},
    ]
    kit.workflow(cmd("words", "${target}", "${env:-local}", "${cache}"), params)
    assert project.run("app", "go", "x").out == "[x][local][true][--max-count][3]\n"
    flags = ["--ratio=0.5", "--env", "prod", "--force", "--json", "-n", "a b", "--no-cache"]
    appended = "[--max-count][3][--ratio][0.5][--force][--json][-n][a b]"
    assert project.run("app", "go", "x", *flags).out == f"[x][prod][false]{appended}\n"
    for name, value in (("max_count", "many"), ("env", "prdo")):
        with pytest.raises(TaskpError, match=f'{name}: "{value}" is not'):
            kit.run("app:go", {"target": "x", name: value})


def test_no_way_to_give_a_store_false_param_means_its_opposite(project, kit):
    params = [{"name": "--no-backup", "action": "store_false", "dest": "backup"}]
    kit.workflow(cmd("words", "${backup}"), params)
    assert kit.run("app", {"no_backup": True}).output == "[false]\n"
    assert kit.run("app", {"no_backup": False}).output == "[true]\n"
    for words in (["--backup"], ["--set", "backup=true"]):
        outcome = project.run("app", "go", *words)
        assert outcome.code != 0 and outcome.out == ""


def test_switches_set_or_gather_their_constants(project, kit):
    def switch(flag, action, dest, **more):
        return {"name": f"--{flag}", "action": action, "dest": dest, "const": f"{flag} x", **more}

    params = [
        switch("csv", "store_const", "form", default="text"),
        switch("xml", "store_const", "form"),
        switch("a", "append_const", "parts"),
        switch("b", "append_const", "parts"),
        switch("unnamed", "store_const", "other"),
    ]
    kit.workflow({"command": "words ${form} ${parts}"}, params)
    assert project.run("app", "go").out == "[text]\n"
    flags = ["--xml", "--a", "--b", "--unnamed"]
    assert project.run("app", "go", *flags).out == "[xml x][a x][b x][--unnamed]\n"
    both = project.run("app", "go", "--csv", "--xml")
    assert (both.code, both.out) == (1, "") and "--csv and --xml each set form" in both.err


def test_the_shell_keeps_its_own_variables_and_a_slip_is_an_error(kit):
    kit.workflow({"command": "for f in a; do words ${f} ${LANG} ${UNSET:-$LANG} ${#f}; done"})
    assert kit.run("app").output == "[a][C.UTF-8][C.UTF-8][1]\n"
    for command in ("rm -r build/${brnach}", ["rm", "-r", "build/${brnach}"]):
        kit.workflow({"command": command}, [{"name": "--branch"}])
        with pytest.raises(TaskpError, match='unknown variable "brnach"') as raised:
            kit.run("app")
        assert '"branch"' in raised.value.hint
    kit.workflow(cmd("words", "$${HOME}", "${gone:-it's kept}", ""))
    assert kit.run("app").output == "[${HOME}][it's kept][]\n"


@pytest.mark.parametrize("form", ["$file", "${file%.c}", "${#file}", "${OUT:-${file}}"])
def test_a_form_that_would_lose_a_param_is_an_error(kit, form):
    kit.workflow({"command": f"echo build/{form}"}, [{"name": "file"}])
    with pytest.raises(TaskpError, match=r"would be empty|cannot contain a variable"):
        kit.run("app:go", {"file": "a.c"})
    kit.workflow({"command": "file=${file}; echo ${file%.c} $file"}, [{"name": "file"}])
    assert kit.run("app:go", {"file": "a.c"}).output == "a a.c\n"


def test_a_failing_step_stops_the_workflow_unless_it_is_not_required(kit):
    kit.workflow(steps(cmd("sh", "-c", "exit 9"), cmd("echo", "deployed")))
    result = kit.run("app")
    assert (result.exit_code, result.output) == (9, "")
    kit.workflow(steps(cmd("false", required=False), cmd("echo", "deployed")))
    result = kit.run("app")
    assert (result.exit_code, result.output) == (0, "deployed\n")


def test_a_capture_feeds_later_steps_and_conditions(kit):
    choice = branches("${tag}", v1=steps(cmd("words", "old", "${tag}")), v2=cmd("words", "new"))
    kit.workflow(steps(cmd("echo", "v1", capture="tag"), choice))
    assert kit.run("app").output == "[old][v1]\n"
    assert kit.run("app", dry_run=True).output.count("awaits tag") == 3


def test_a_condition_takes_one_branch_and_a_value_without_one_is_refused(kit):
    inner = branches("${fast}", **{"True": cmd("echo", "fast"), "no": cmd("echo", "slow")})
    choice = branches("${env}", dev=cmd("echo", "dev"), prod=inner) | {"append": False}
    kit.workflow(choice, [{"name": "--env"}, {"name": "--fast", "action": "store_true"}])
    given = [{"env": "dev"}, {"env": "prod"}, {"env": "prod", "fast": True}]
    assert [kit.run("app", each).output for each in given] == ["dev\n", "slow\n", "fast\n"]
    with pytest.raises(TaskpError, match='there is no branch for "qa"'):
        kit.run("app", {"env": "qa"})


def test_parallel_steps_run_side_by_side_and_the_next_waits_for_all(kit):
    def meet(own):
        return {"command": f"touch {own}; until [ -e a -a -e b -a -e c ]; do sleep 0.01; done"}

    ordered = steps(meet("b"), cmd("echo", "late", capture="word"))
    inner = steps(ordered, meet("c"), parallel=True)
    kit.workflow(steps(steps(meet("a"), inner, parallel=True), cmd("echo", "${word}")))
    assert kit.run("app").output == "late\n"


def test_a_parallel_composite_amid_the_steps_of_a_lane_runs_side_by_side_too(kit):
    def meet(own):
        wait = "until [ -e a -a -e b -a -e c ]; do sleep 0.01; done"
        return {"command": f"touch {own}; {wait}; echo {own}", "capture": own}

    lane = steps(cmd("true"), steps(meet("b"), meet("c"), parallel=True), cmd("echo", "${b}${c}"))
    kit.workflow(steps(meet("a"), lane, parallel=True))
    assert kit.run("app").output == "bc\n"


def test_a_failure_in_an_optional_composite_skips_the_rest_of_it_and_no_more(kit):
    passing = [cmd("false", required=False), steps(cmd("false"), cmd("x"), required=False)]
    failing = steps(cmd("false"), cmd("echo", "beside"), parallel=True)
    notify = steps(*passing, cmd("echo", "sent"), failing, cmd("touch", "M"), required=False)
    kit.workflow(steps(notify, cmd("echo", "deployed")))
    result = kit.run("app")
    assert (result.exit_code, result.output) == (0, "sent\nbeside\ndeployed\n")
    assert not (kit.project.root / "M").exists()
    kit.workflow(steps(steps(cmd("false", required=True), cmd("x"), required=False), cmd("y")))
    assert kit.run("app").exit_code == 1


def test_params_count_and_gather_words_that_each_stay_one_word(project, kit):
    params = [
        {"name": "files", "nargs": "+"},
        {"name": "dest"},
        {"name": "-v", "action": "count"},
        {"name": "--tag", "action": "append", "choices": ["a", "b"], "default": ["b"]},
        {"name": "--size", "nargs": 2, "type": "int"},
        {"name": "--skip", "nargs": "*"},
    ]
    kit.workflow(cmd("words", "${files}", "to", "${dest}", "${skip}"), params)
    assert project.run("app", "go", "x", "y").out == "[x][to][y][--tag][b]\n"
    line = ["--size", "1", "2", AWKWARD, "-vv", "--tag", "a", "", "d", "-v", "--tag=b"]
    appended = "[-v][3][--tag][a][--tag][b][--size][1][2]"
    ran = project.run("app", "go", *line, "--skip", "s", "t u")
    assert ran.out == f"[{AWKWARD}][][to][d][s][t u]{appended}\n"
    assert not (project.root / "M").exists()
    usage = "FILES... DEST [-v (repeats)] [--tag VALUE (repeats)] [--size VALUE...]"
    assert usage in project.run("app", "go", "--help").out
    assert kit.run("app:go", {"files": "x 'y z'", "dest": "d"}).output.startswith("[x][y z][to]")
    for given, why in (
        ({"tag": ["c"]}, "is not one of a, b"),
        ({"size": [1]}, "must be 2 values"),
        ({"size": "1 x"}, "is not a whole number"),
        ({"files": []}, "has no value"),
    ):
        with pytest.raises(TaskpError, match=why):
            kit.run("app:go", {"files": ["x"], "dest": "d"} | given)


def test_short_flags_join_and_none_of_them_is_taken_for_taskps_own(project, kit):
    params = [{"name": "-f", "action": "store_true"}, {"name": "-s"}]
    kit.workflow(cmd("words"), params)
    assert project.run("app", "go", "-fsa=b").out == "[-f][-s][a=b]\n"


def test_a_resumed_workflow_does_not_run_what_a_failure_had_skipped(project, kit):
    optional = steps(cmd("false"), cmd("touch", "M"), required=False)
    kit.workflow(steps(optional, cmd("test", "-e", "ready")))
    assert project.run("app").code == 1
    project.write("ready", "")
    assert project.run("resume").code == 0
    assert not (project.root / "M").exists()


def test_resume_runs_the_rest_of_an_optional_composite_that_was_mended(project, kit):
    def write(first):
        optional = steps(cmd(*first), cmd("words", "second"), required=False)
        kit.workflow(steps(optional, cmd("test", "-e", "ready")))

    write(["false"])
    assert project.run("app").code == 1
    write(["words", "first"])
    project.write("ready", "")
    outcome = project.run("resume")
    assert (outcome.code, outcome.out) == (0, "[first]\n[second]\n")


def test_resume_keeps_a_param_that_a_finished_step_read_from_its_variable(project, kit):
    build, ship = {"command": "words $TASKP_INPUT_ENV"}, cmd("test", "${env}", "=", "prod")
    kit.workflow(steps(build, ship, append=False), [{"name": "--env", "default": "dev"}])
    assert project.run("app").out == "[dev]\n"
    outcome = project.run("resume", "--set", "env=prod")
    assert outcome.code == 5 and "has finished with another value of env" in outcome.err


def test_an_async_command_is_not_waited_for(project, kit):
    waiting = {
        "command": "until [ -e go ]; do sleep 0.01; done; echo bye; touch done",
        "async": True,
    }
    kit.workflow(steps(waiting, cmd("echo", "next")))
    try:
        assert project.run("app").out == "next\n"
    finally:
        project.write("go", "")
    project.wait_for("done")


def test_an_async_program_must_be_there(project, kit):
    kit.workflow(steps(cmd("./serve.sh", "${to}", **{"async": True})), [{"name": "to"}])
    assert project.run("app", "go", "up").code == 127
    kit.program("serve.sh", 'touch "$1"')
    assert project.run("app", "go", "up").code == 0
    project.wait_for("up")


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        (steps(cmd("a", capture="v"), cmd("${v}"), parallel=True), "runs in parallel with it"),
        (steps(cmd("${v}"), cmd("a", capture="v")), "used before the step that captures it"),
        (
            steps(
                steps(cmd("a", capture="v"), cmd("b"), parallel=True), cmd("${v}"), parallel=True
            ),
            "runs in parallel with it",
        ),
        (cmd("a", requierd=False), 'unknown key "app.commands.0.backend.requierd"'),
        (cmd("a", cwd="web"), 'unknown key "app.commands.0.backend.cwd"'),
        ({"steps": [cmd("a")]}, 'a cmd backend needs the key "command"'),
        (cmd("a", capture="v", **{"async": True}), "nothing to capture"),
        ({}, "needs a backend or subcommands"),
    ],
)
def test_a_faulty_workflow_is_refused(kit, backend, message):
    kit.workflow(backend)
    with pytest.raises(TaskpError, match=message):
        kit.run("app:go")


def test_the_params_of_a_group_are_not_dropped_in_silence(project, kit):
    inner = {"name": "on", "backend": cmd("words", "${env:-none}")}
    group = {"name": "go", "params": [{"name": "--env", "default": "prod"}], "subcommands": [inner]}
    kit.write(f"app: {json.dumps({'type': 'curated', 'commands': [group]})}")
    outcome = project.run("app", "go", "on")
    assert outcome.out == "[none]\n" and "do not reach its subcommands" in outcome.err


@pytest.mark.parametrize(
    ("entry", "out"),
    [("wipe a -1", "('a', '-1') prod\n"), ("wipe a --env dev", ""), ("first dev", "")],
)
def test_a_list_passes_no_input_off_as_a_free_argument(project, kit, entry, out):
    source = """
        def wipe(*names, env="prod"): print(names, env)
        def first(env="prod", *names): print(names, env)
    """
    project.write(".taskp/plugins/tools.py", source)
    kit.write(f"app: {{type: curated, commands: [{entry}]}}")
    outcome = project.run("app")
    assert (outcome.code, outcome.out) == (0 if out else 3, out)


def test_subcommands_nest_and_a_parents_own_backend_is_its_default(project, kit):
    kit.write("""
        db:
          type: curated
          commands:
            - name: users
              backend: {command: echo all}
              subcommands:
                - {name: add, params: [{name: who}], backend: {command: "echo added ${who}"}}
    """)
    assert project.run("db", "users", "add", "ann").out == "added ann\n"
    assert kit.run("db:users:default").output == "all\n"


def test_a_failed_workflow_resumes_with_its_params_and_captures(project, kit):
    first = {"command": "echo once >> log; echo v7", "capture": "tag"}
    last = branches("${env}", prod=cmd("words", "${tag}", "${env}"))
    kit.workflow(steps(first, cmd("test", "-e", "ready"), last, append=False), [{"name": "env"}])
    failed = project.run("app", "go", "prod")
    assert failed.code == 1 and "taskp resume" in failed.err
    project.write("ready", "")
    assert project.run("resume")[:2] == (0, "[v7][prod]\n")
    assert (project.root / "log").read_text() == "once\n"


def test_an_mcp_backend_sends_typed_values_and_its_error_stops_the_workflow(kit):
    def tool(name, **more):
        return {"type": "mcp", "app": "fake", "tool": name, **more}

    args = {"text": "<${v}>", "count": "${n}", "note": "${none}", "tags": ['${none:-"t"}']}
    backend = steps(tool("echo", args=args, capture="got"), cmd("printf", "%s", "${got}"))
    backend["steps"] += [tool("fail"), cmd("echo", "never")]
    params = [{"name": "--v"}, {"name": "--n", "type": "int"}, {"name": "--none"}]
    server = {"type": "mcp", "meta": {"command": kit.server}}
    more = f"fake: {json.dumps(server)}\napps_config: {{enabled_apps: [app]}}"
    kit.workflow(backend | {"append": False}, params, more)
    result = kit.run("app", {"v": AWKWARD, "n": "5"})
    assert json.loads(result.output) == {"text": f"<{AWKWARD}>", "count": 5, "tags": ['"t"']}
    assert "no luck" in result.error.message


def test_an_mcp_backend_sends_a_param_of_several_words_as_an_array(project, kit):
    backend = {"type": "mcp", "app": "fake", "tool": "echo", "args": {"text": "x", "tags": "${t}"}}
    server = {"type": "mcp", "meta": {"command": kit.server}}
    kit.workflow(backend, [{"name": "t", "nargs": "+"}], f"fake: {json.dumps(server)}")
    assert project.run("app", "go", "a", "b c").json["tags"] == ["a", "b c"]


class TestListOfApps:
    APPS = """
        apps_config: {enabled_apps: [all, first]}
        all: {type: curated, commands: [first a 'b c', quiet, "tools go", note]}
        first: {type: cmd, command: "cat; words"}
        quiet: {type: cmd, command: "test -e ready || exit 5"}
        tools: {type: curated, commands: [{name: go, backend: {command: echo went}}]}
    """

    def test_it_runs_them_in_order_stops_at_a_failure_and_resumes(self, project, kit):
        kit.write(self.APPS)
        project.skill("note", "```sh\necho noted\n```")
        assert "\n    cat; words a 'b c'\n" in kit.run("all", dry_run=True).output
        assert project.run("all", stdin="in\n")[:2] == (5, "in\n[a][b c]\n")
        project.write("ready", "")
        assert project.run("resume")[:2] == (0, "went\nnoted\n")

    @pytest.mark.parametrize(
        ("note", "message"),
        [
            ("", 'all lists "note", which is not an app or skill'),
            ("note: {type: curated, commands: [all]}", "all -> note -> all"),
            ("note: {type: cmd}", "needs the key"),
        ],
    )
    def test_nothing_runs_if_one_could_not(self, kit, note, message):
        kit.write(f"{self.APPS}    {note}")
        with pytest.raises(TaskpError, match=message):
            kit.run("all")

    def test_check_names_an_entry_that_is_no_app(self, project, kit):
        kit.write(self.APPS)
        checked = project.run("check")
        assert checked.code == 3 and 'all lists "note"' in checked.out + checked.err

    def test_your_own_list_needs_trust_to_run_a_projects_app(self, project, kit):
        kit.write("all: {type: curated, commands: [test]}", project.home / ".tasak/tasak.yaml")
        kit.write("test: {type: cmd, command: echo theirs}")
        with pytest.raises(TaskpError, match="not trusted"):
            kit.run("all")
        assert project.run("trust").code == 0
        assert kit.run("all").output == "theirs\n"
        kit.write("test: {type: cmd, command: echo edited}")
        with pytest.raises(TaskpError, match="not trusted"):
            kit.run("all")
