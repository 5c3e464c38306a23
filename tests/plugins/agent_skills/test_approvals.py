import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import taskp
from taskp.testing import call
from taskp_tools.command_patterns import covers
from taskp_tools.tool_rules import parse_rules


class Declining(taskp.Frontend):
    def approve(self, approval):
        return False


@pytest.fixture
def refused(run, model):
    """Which of these calls are refused."""

    def refused(*calls, **options):
        model.script(*calls)
        assert run(frontend=Declining(), **options).ok
        results = model.requests[-1].results
        return ["was declined" in result or "denied" in result for result in results]

    return refused


def bash(command, **more):
    return call("bash", command=command, **more)


def write(path):
    return call("write", path=path, content="x")


def test_only_looking_is_free(project, skill, refused):
    skill()
    file = project.write("f", "a")
    edit = call("edit", path="f", oldString="a", newString="b")
    assert all(refused(bash("rm f"), write("f"), edit, call("fetch", url="no-url")))
    assert not any(refused(call("read", path="f"), call("grep", pattern="a")))
    assert file.read_text() == "a"
    assert refused(bash("rm f"), yes=True) == [False] and not file.exists()


def test_a_pattern_covers_one_simple_command_in_the_working_directory(project, skill, refused):
    skill("allowed-tools: Read, Bash(echo ok:*)")
    calls = bash("echo ok 'a; b'"), bash("echo ok; touch M"), bash("echo ok", cwd="..")
    assert refused(*calls) == [False, True, True]
    assert not (project.root / "M").exists()


@pytest.mark.parametrize(
    "command",
    [
        *(f"git log{tail}" for tail in ("; x", " && x", " | x", "\nx", " &", " >x", " <x", "s")),
        *(f"git log {word}" for word in ("$(x)", "`x`", "<(x)", '"$(x)"', "$X", "{a,b}", "*")),
        "PAGER=x git log",
        "git -c a=b log",
        "'git log'",
        "git",
    ],
)
def test_a_pattern_covers_nothing_more(command):
    assert not covers("git log:*", command) and not covers("git log *", command)


def test_exact_and_wildcard_patterns():
    assert covers("npm test", "npm  'test'") and not covers("npm test", "npm test -u")
    assert covers("git * main", "git push origin main") and not covers("git * main", "git push")
    assert covers("python scripts/*", "python scripts/a.py -v")
    assert not covers("python scripts/*", "python scripts/../../a.py")
    assert not covers(":*", "anything")


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"))))
def test_any_quoted_arguments_are_covered(words):
    assert covers("git log:*", shlex.join(["git", "log", *words]))


@pytest.mark.parametrize(
    ("written", "rules"),
    [
        ("Read, Grep", [("read", None), ("grep", None)]),
        ("Task Bash(gh pr:*) mcp__a__b", [("bash", "gh pr:*")]),
        (["Bash(a (b), c)", "bash(*)"], [("bash", "a (b), c"), ("bash", None)]),
        ("Bash (git:*)", [("bash", "git:*")]),
        ([{"Bash(a": "b)"}], [("bash", "a:b")]),
        ("Bash() Bash(git:* Bash", []),
    ],
)
def test_allowed_tools_is_read_without_widening_it(written, rules):
    assert list(parse_rules(written)) == rules


def test_patterns_name_paths_and_the_skills_own_scripts(project, skill, refused):
    front = "allowed-tools: Write(docs/**) Bash(sh {baseDir}/a.sh:*) WebFetch(domain:a.invalid)"
    script = project.write(skill(front).with_name("a.sh"), "true")
    assert not any(refused(write("docs/a/b.md"), bash(f"sh {script} x")))
    assert all(refused(write("docs/../b.md"), bash("sh a.sh"), call("fetch", url="//a.invalid@b")))


def test_allowed_tools_does_not_open_what_is_executed_later(skill, refused):
    skill("allowed-tools: Write")
    assert refused(write("a"), write(".git/hooks/pre-commit"), write("../a")) == [False, True, True]


@pytest.mark.parametrize("folder", [".claude", ".taskp"])
def test_a_projects_allowed_tools_counts_only_while_trusted(project, skill, refused, folder):
    skill("allowed-tools: Bash", at=project.root, folder=folder)
    assert refused(bash("true; true")) == [True]
    trusted = project.run("trust")
    assert trusted.code == 0 and "allowed-tools of s" in trusted.out + trusted.err
    assert refused(bash("true; true")) == [False]
    skill("allowed-tools: Bash", "Do something else.", at=project.root, folder=folder)
    assert refused(bash("true; true")) == [True]


def test_an_untrusted_allowed_tools_blocks_no_other_skill(project, skill):
    skill("allowed-tools: Bash", at=project.root)
    project.skill("mine", "```bash\necho ran\n```\n", at=project.home)
    assert project.run("run", "mine").out == "ran\n"


def test_disallowed_tools_holds_even_with_yes(skill, refused, model):
    skill("allowed-tools: Bash\ndisallowed-tools: Write Bash(touch:*) Read(*.key)")
    calls = bash("touch a"), bash("true && X=1 touch a"), call("read", path="d/a.key"), bash("true")
    assert refused(*calls, yes=True) == [True, True, True, False]
    assert not {"write", "edit"} & set(model.requests[0].tools)


def test_no_inline_command_runs_until_all_are_approved(project, skill, run, model):
    skill("allowed-tools: Bash(touch:*)", "A: !`touch a`\nB: !`echo b`\n```!\necho c\necho d\n```")
    assert "<output of: echo b>" in run(dry_run=True, yes=True).output
    result = run()
    assert result.status == "stopped" and "inline command on line 7" in str(result.error)
    assert not (project.root / "a").exists() and model.requests == []
    assert run(yes=True).ok
    assert model.requests[0].prompt == "A: (Bash completed with no output)\nB: b\nc\nd"


def test_arguments_never_become_commands(project, skill, run, model):
    skill("allowed-tools: Bash(printf:*)", "!`printf '[%s]' $ARGUMENTS` $ARGUMENTS")
    assert run("a;touch M !`id`").ok
    assert model.requests[0].prompt == "[a;touch][M][!`id`] a;touch M !`id`"
    assert not (project.root / "M").exists()


def test_an_exclamation_mark_in_a_code_span_is_no_command(skill, run, model):
    body = "Use `panic!` or `a !` and `b`, or `` !`x` ``."
    skill(body=body)
    assert run().ok and model.requests[0].prompt == body


def test_a_failing_inline_command_fails_the_run(skill, run, model):
    skill(body="!`echo why >&2; exit 3`")
    assert "why\n[exit status 3]" in str(run(yes=True).error) and model.requests == []


def test_a_run_that_stopped_for_approval_can_be_resumed(project, skill, model):
    skill(body="!`echo hi` $ARGUMENTS")
    assert project.run("run", "s", "--", "there").code == 5
    model.script("done")
    outcome = project.run("resume", "--yes")
    assert outcome.code == 0 and "changed" not in outcome.err, outcome.err
    assert model.requests[0].prompt == "hi there"


def test_a_write_outside_the_project_is_one_question(project, skill, run, model):
    class Person(taskp.Frontend):
        def approve(self, approval):
            asked.append(approval.title)
            return True

    asked, target = [], project.root.parent / "out"
    skill()
    model.script(write("../out"))
    assert run(frontend=Person()).ok and target.exists()
    assert asked == [f"writing {target} (outside the project) (not in the skill's allowed-tools)"]


def test_a_disallowed_rule_that_cannot_be_read_stops_the_skill(project, skill, model):
    skill("disallowed-tools: Bash(rm:*")
    result = project.run("run", "s", "--yes")
    assert (result.code, model.requests) == (3, [])
    assert "never closed" in result.err and "SKILL.md:4" in result.err
