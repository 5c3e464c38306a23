"""Filling in a skill's inputs."""

import subprocess

EVERY_TYPE = """inputs:
  - {name: env, type: select, message: Where, choices: [staging, production], default: production}
  - {name: n, type: number, message: "How many in {{env}}"}
  - {name: pw, type: password, message: Key}
  - {name: notes, type: textarea, message: Notes}
  - {name: file, type: path, message: File}
  - {name: branch, message: Branch, default: main}
  - {name: push, type: confirm, message: Push, default: false}"""
SAVE = "printf '%s|' {{env}} {{n}} {{pw}} {{notes}} {{file}} {{branch}} {{push}} >got"


def test_every_type_is_asked_and_the_command_line_repeats_the_run(tui, project, skill):
    skill("all", SAVE, "echo key={{pw}}", keys=EVERY_TYPE)
    project.write("manual/index.md", "")
    screen = tui().see("▌ all").press("Enter").see("● production").press("Up", "Enter")
    screen.see("How many in staging").press("x", "Enter").see('✗ "x" is not a number')
    screen.press("Ctrl-U", "3", "Enter", "hunter2").see("•••••••")
    screen.press("Enter", "it's", "Enter", "日本語", "Alt-Enter", "ma", "Right", "Right", "Enter")
    screen.press("Enter").see("● No").press("Enter").see("✓ done", "key=********")
    expected = "staging|3|hunter2|it's\n日本語|manual/index.md|main|false|"
    assert (project.root / "got").read_text() == expected
    screen.press("Esc").end()
    assert b"hunter2" not in screen.raw

    (project.root / "got").unlink()
    command = screen.raw.rpartition(b"\x1b[2m")[2].partition(b"\x1b")[0].decode()
    again = ["bash", "-c", f"{command} --set pw=hunter2"]
    subprocess.run(again, cwd=project.root, env=project.env, check=True, start_new_session=True)
    assert (project.root / "got").read_text() == expected


def test_the_plan_runs_nothing_and_the_form_keeps_its_answers(tui, project, skill):
    skill("mk", "touch {{a}}-{{b}}", keys="inputs: [{name: a}, {name: b}]")
    screen = tui().see("▌ mk").press("Enter", "Tab", "two", "Ctrl-T").see("a value is required")
    screen.press("one", "Ctrl-T").see("Plan for mk", "a = one")
    assert not (project.root / "one-two").exists()
    screen.press("Esc").see("Ctrl-R run").press("Ctrl-R").see("✓ done")
    screen.press("e", "Shift-Tab", "!", "Ctrl-T").see("b = two!").press("Enter").see("✓ done")
    assert sorted(path.name for path in project.root.glob("one-*")) == ["one-two", "one-two!"]


def test_esc_goes_back_one_screen(tui, skill):
    skill("mk", "echo {{a}}", keys="inputs: [{name: a}]")
    screen = tui().see("▌ mk").press("mk", "Enter").see("Ctrl-R run").press("Esc").see("› mk")
    assert screen.press("Esc").end() == 0


def test_a_third_partys_types_get_their_widgets_and_errors(tui, project, skill):
    project.plugin(
        "types",
        """
        from taskp import InputType, hookimpl

        def even(text, spec, workspace):
            if 10 // int(text) and int(text) % 2:
                raise ValueError("is odd")
            return int(text)

        @hookimpl
        def taskp_input_types():
            yield InputType(name="host", choices=lambda *_: [f"web{n}" for n in range(40)])
            yield InputType(name="even", parse=even)
        """,
    )
    keys = "inputs: [{name: h, type: host}, {name: e, type: even}]"
    skill("ssh", "echo got-{{h}}-{{e}}", keys=keys)
    screen = tui().see("▌ ssh").press("Enter").see("● web0", "1/40")
    screen.press("zz", "Enter").see("no choice matches").press("Ctrl-U", "b3", "Down", "Enter")
    screen.press("3", "Enter").see("is odd").press("Ctrl-U", "0", "Enter").see("ZeroDivisionError")
    screen.press("Ctrl-U", "4", "Enter").see("got-web30-4")


def test_the_environment_supplies_an_input_without_showing_it(tui, skill):
    keys = "inputs: [{name: t, env: TOKEN, default: other}, {name: o, required: false}]"
    skill("env", "test {{t}} = s3cret -a -z {{o}}", keys=keys)
    screen = tui(env={"TOKEN": "s3cret"}).see("▌ env").press("Enter").see("from $TOKEN")
    screen.press("Enter", "Enter").see("✓ done")
    assert b"--set t=" not in screen.raw


def test_a_confirm_that_guards_the_run_starts_on_no(tui, project, skill):
    skill("drop", "touch dropped", keys="inputs: [{name: sure, type: confirm, message: Sure}]")
    screen = tui().see("▌ drop").press("Enter", "Enter").see("not started")
    assert not (project.root / "dropped").exists()
    screen.press("e", "yes", "Enter").see("✓ done")
    assert (project.root / "dropped").exists()


def test_free_arguments_are_split_as_a_shell_would(tui, project):
    project.plugin(
        "wrap",
        """
        from taskp import *

        def find(workspace, name):
            where = {"scope": workspace.global_scope, "path": workspace.home}
            skill = Skill(ref="wrap", mode="wrap", arguments="verbatim", **where)
            yield Listing(name="wrap", load=lambda _: skill, **where)

        @hookimpl
        def taskp_skill_sources():
            yield SkillSource(name="wrap", find=find)

        @hookimpl
        def taskp_executors():
            steps = [Step(kind="wrap", template=Template.literal(""))]
            yield Executor(name="wrap", plan=lambda *_: steps)
            echo = lambda call: call.process(["printf", "<%s>", *call.run.request.arguments])
            yield StepKind(name="wrap", run=echo)
        """,
    )
    screen = (
        tui().see("wrap").press("wrap", "Enter", "-v 'a b", "Enter").see("no closing quotation")
    )
    screen.press("'", "Enter").see("<-v><a b>", "$ taskp run wrap -- -v 'a b'")


def test_a_long_form_scrolls_to_the_field_in_hand(tui, skill):
    inputs = ", ".join(f"{{name: f{n}, default: v{n}}}" for n in range(30))
    skill("long", "echo {{f29}}", keys=f"inputs: [{inputs}]")
    screen = tui().see("▌ long").press("Enter").see("▌ f0").press("Shift-Tab").see("▌ v29")
    screen.press("Right", "x", "Enter").see("v29x", "✓ done", "Esc prints it whole")


def test_a_functions_free_arguments_are_words(tui, project):
    project.write(".taskp/plugins/a.py", "def count(*words):\n    return f'got {len(words)}'\n")
    screen = tui().see("▌ count").press("Enter").see("Arguments")
    screen.press("a 'b c' d", "Enter").see("got 3")


def test_a_computed_input_is_asked_after_the_form(tui, project, skill):
    keys = """args: true
inputs:
  - {name: env, default: dev}
  - {name: host, type: select, message: Host, choices: {run: "echo {{env}}-1; echo {{env}}-2"}}"""
    skill("go", 'printf "%s|" {{host}} "$@" >got', keys=keys)
    screen = tui().see("▌ go", "choices from").press("Enter", "qa", "Enter", "-k 'a b'", "Enter")
    screen.see("Host", "qa-2").press("Down", "Enter").see("✓ done")
    assert (project.root / "got").read_text() == "qa-2|-k|a b|"
