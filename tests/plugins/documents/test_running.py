"""Running a document: the walk, --yes, values, sections and attributes."""

import pexpect
import pytest

import taskp


def fences(*texts):
    return "".join(f"Prose {n}.\n\n```bash\n{text}\n```\n\n" for n, text in enumerate(texts, 1))


def test_it_is_one_terminal_session(run):
    text = fences("mkdir a; cd a; X=1; f() { echo $X ${PWD##*/}; }", "f")
    assert run(text).output == "1 a\n"


def test_without_a_terminal_it_runs_only_under_yes(project):
    project.write("doc.md", fences("touch M"))
    stopped = project.run("run", "doc.md")
    assert stopped.code == 5 and "--yes" in stopped.err and not (project.root / "M").exists()
    assert project.run("resume", "--yes").code == 0 and (project.root / "M").exists()


def test_the_reader_runs_skips_edits_or_quits(project, run, reader):
    person = reader("run", "skip", "edit", "echo new <word>", "run", "w", "quit")
    result = run(fences("echo 1", "echo <unused>", "echo old", "echo 4"), frontend=person)
    assert (result.status, result.output) == ("stopped", "1\nnew w\n")
    assert person.questions[3].initial == "echo old"
    assert "echo new <word>" in project.run("runs", "show", result.run_id).out
    assert project.run("resume", "--yes").out == "4\n"


def test_a_value_is_asked_for_once_when_it_is_needed_and_survives_a_resume(project, run, reader):
    person = reader("run", "run", "a b", "run", "quit")
    text = fences("true", "echo <pod-name>", "echo $POD_NAME", "echo <Pod name>")
    assert run(text, frontend=person).output == "a b\na b\n"
    assert [each.name for each in person.questions] == ["", "", "pod_name", "", ""]
    assert project.run("resume", "--yes").out == "a b\n"


def test_a_resume_restores_the_session(project, run):
    text = fences("mkdir a; cd a; v=1; f() { echo $v $ZONE; }", "cat here; f")
    assert run(text, {"zone": "z"}).status == "failed"
    project.write("a/here", "in a\n")
    assert project.run("resume", "--yes").out == "in a\n1 z\n"


def test_a_variable_of_a_skipped_step_is_asked_for(run, reader):
    result = run(fences("ip=1", "echo via $ip"), frontend=reader("skip", "run", "2"))
    assert result.output == "via 2\n"


def test_values_are_never_code(project, run):
    value = 'a\'; touch M; "$(touch M)" *'
    text = fences("printf '%s\\n' <x> \"<x>\" '<x>' \"$X\"\ncat <<'E'\nk: <x>\nE")
    assert run(text, {"x": value}).output == f"{value}\n" * 4 + f"k: {value}\n"
    with pytest.raises(taskp.TaskpError):
        run(fences("touch M", "eval echo <x>"), {"x": value})
    assert not (project.root / "M").exists()


def test_yes_refuses_a_missing_value_before_any_step(project, run):
    text = fences("touch M", "echo <namespace> $GATEWAY $FROM_ENV")
    with pytest.raises(taskp.MissingInputError, match=r"<namespace>, \$GATEWAY$"):
        run(text, env={"FROM_ENV": "e"})
    assert not (project.root / "M").exists()
    assert run(text, only=["1"]).ok
    words = "run", "doc.md", "--yes", "--namespace", "n", "--gateway", "g"
    assert project.run(*words, env={"FROM_ENV": "e"}).out == "n g e\n"
    assert "echo <namespace> $GATEWAY" in run(text, dry_run=True).output


def test_a_sourced_file_may_set_a_variable(project, run):
    project.write("env", "A=1")
    result = run(fences(". ./env", "echo $A", "echo $B"))
    assert (result.output, result.status) == ("1\n", "failed") and "$B" in str(result.error)


def test_a_secret_looking_placeholder_is_a_password(project, run, reader):
    person = reader("run", "hunter2-value")
    result = run(fences("echo <your-api-token> >&2"), frontend=person)
    assert person.questions[1].secret and "hunter2" not in result.log
    assert not any(b"hunter2" in p.read_bytes() for p in project.home.rglob("*") if p.is_file())


REMOTE = f"# A\n{fences('echo before')}```console\n$ bash\n$ echo there\n```\n# B\n"
REMOTE += fences("echo too", "exit", "echo back")


@pytest.mark.parametrize("more", [{}, {"ref": "doc.md#b"}, {"start_at": "3"}])
def test_yes_refuses_what_belongs_in_another_shell(run, more):
    with pytest.raises(taskp.TaskpError, match="belongs in the shell that `bash` opens"):
        run(REMOTE, **more)


def test_the_walk_says_what_belongs_in_another_shell(run, reader):
    person = reader("run", "skip", "skip", "skip", "skip", "run")
    assert run(REMOTE, frontend=person).output == "before\nback\n"
    assert [each.default for each in person.questions] == ["run"] * 2 + ["skip"] * 3 + ["run"]
    assert "echo there" in person.questions[1].message and "belongs" in person.questions[2].message
    assert run(REMOTE, only=["1", "6"]).output == "before\nback\n"
    assert run(REMOTE, options={"here": True}).output == "before\nthere\ntoo\nback\n"


def test_a_heading_names_a_section_with_its_subsections(run):
    text = f"## Set up: A/B\n{fences('echo 1')}### In\n{fences('echo 2')}## In\n{fences('echo 3')}"
    assert run(text, ref="./doc.md#Set up: A/B").skill == "doc.md#set-up-ab"
    assert run(text, ref="doc.md#set-up-ab").output == "1\n2\n"
    assert run(text, ref="doc.md#in-1").output == "3\n"
    with pytest.raises(taskp.TaskpError, match="no heading"):
        run(text, ref="doc.md#out")


def test_foreign_frontmatter_and_braces_are_left_alone(run):
    braces = "{{x}} {{#if a}} \\{{y}} {{{z}}} ${{ a }} {{range .items}}{{end}}"
    text = "---\ntitle: {{ a }}\nmode: dark\n---\n{{< hint >}}\n" + fences(
        f"echo '{braces}' {{<v>}}"
    )
    assert run(text, {"v": "1"}).output == f"{braces} {{1}}\n"


@pytest.mark.parametrize("spelling", ['{{"id":"01H","{}":"{}"}}', "{{ {}={} }}"])
def test_runmes_attributes(project, spelling):
    pairs = [("name", "one"), ("ignore", "true"), ("excludeFromRunAll", "true"), ("cwd", "../b")]
    text = "".join(
        f"```sh {spelling.format(name, value)}\necho {name} ${{PWD##*/}}\n```\n"
        for name, value in [*pairs, ("ignore", "false")]
    )
    project.write("a/doc.md", text)
    project.write("b/x", "")
    assert project.run("a/doc.md", "-y").out == "name project\ncwd b\nignore project\n"
    out = project.run("a/doc.md", "-y", "--only", "one,2").out
    assert out == "name project\nexcludeFromRunAll project\n"


def test_taskps_attributes_work_and_others_are_passed_over(project, run):
    text = (
        '```bash capture=v title="a skip" {1,3}\necho 7\n```\n```bash skip\necho no\n```\n'
        "```bash undo\ntouch undone\n```\n```console id=last retry=1\n$ echo <v>\n7\n$ false\n```\n"
    )
    result = run(text)
    assert result.output == "7\n7\n7\n" and result.steps[1].id == "last"
    assert (project.root / "undone").exists() and result.error.place.line == 13


def test_a_projects_hooks_need_trust(project, run):
    project.config('[hooks]\non_success = ["touch M"]\n')
    with pytest.raises(taskp.TaskpError, match="not trusted"):
        run(fences("true"))


def test_show_and_completion(project):
    project.write("docs/a.md", "# Restart it\n```sh {name=go}\nrestart <pod>\n```\n")
    shown = project.run("show", "docs/a.md", "--json").json
    assert [(step["id"], step["title"]) for step in shown["steps"]] == [("go", "restart <pod>")]
    for line, word in {
        "docs/": "docs/a.md",
        "docs/a.md#": "docs/a.md#restart-it",
        "docs/a.md --pod": "--pod",
    }.items():
        env = {"_TASKP_COMPLETE": "bash_complete", "COMP_LINE": f"taskp run {line}"}
        assert project.run(env=env).out == f"plain,{word}\n"


def test_the_walk_on_a_terminal(project):
    project.write("doc.md", "Some **bold** words.\n\n```console\n$ echo $((6*7))-<who>\nout\n```\n")
    command, *words = [*project.command, "run", "doc.md"]
    with pexpect.spawn(command, words, cwd=project.root, env=project.env, timeout=60) as terminal:
        for expected, keys in [
            ("Some \x1b[1mbold", ""),
            ("echo $((6*7))-<who>", ""),
            ("quit", "e\r"),
            ("Edit", "!\r"),
            ("quit", "\r"),
            ("<who>", "me\r"),
            ("42-me!", ""),
        ]:
            terminal.expect_exact(expected)
            terminal.send(keys)
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_init_turns_a_document_into_a_skill(project):
    text = (
        "---\ntitle: x\n---\n# Serve it\n\nKeep {{these}}.\n\n1. Go:\n\n   ```console\n"
        "   $ mkdir a; cd a; echo <port> '{{x}}'\n   80 {{x}}\n   ```\n\n"
        "```python\nprint(1)\n```\n\n```bash\nNAME   READY\n```\n\n"
        "```sh\necho $REGION ${PWD##*/} <api-token> >&2\n```\n\n"
    )
    project.write("doc.md", text + fences("ssh server", "reboot"))
    assert project.run("init", "serve-it", "--from", "doc.md").code == 0
    assert project.run("check", "--json").json == []
    skill = taskp.find_skill(project.workspace(), "serve-it")
    types = {spec.name: spec.type for spec in skill.inputs}
    assert types == {"port": "integer", "api_token": "password", "region": "text"}
    assert skill.description == "Serve it" and "   80 {{x}}" in skill.body
    words = "serve-it", "--yes", "--port", "81", "--api-token", "t0ken-value"
    outcome = project.run(*words, env={"REGION": "eu"})
    assert (outcome.code, outcome.out) == (5, "81 {{x}}\n") and "eu a ***" in outcome.err


def test_a_chain_that_fails_in_the_middle_of_a_fence_ends_the_run(run):
    result = run(fences("echo a\n# Build\ncd nowhere && \\\n  echo b\necho c"))
    assert (result.status, result.output) == ("failed", "a\n")
    guarded = (
        "mkdir d && cd d && X=1\n[ -e no ] && echo a\nfalse && echo b || :\necho $X ${PWD##*/}"
    )
    assert run(fences(guarded)).output == "1 d\n"
