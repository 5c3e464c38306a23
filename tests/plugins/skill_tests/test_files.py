"""The format of test files, and the patterns in them."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import taskp
from taskp_skill_tests.patterns import fits
from taskp_skill_tests.scratch import Scratch
from taskp_skill_tests.stubs import calls_made, write_stub

OK = "  expect: {status: success}\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("", 1, "must be a list of cases"),
        ("name: a\n", 1, "must be a list of cases"),
        ("- just text\n", 1, "the case must be a table"),
        (f"- name: a\n{OK}- name: b\n", 3, 'the case needs the key "expect"'),
        (f"- name: a\n{OK}- name: a\n{OK}", 3, 'another case here is named "a"'),
        ("- name: a\n  expect: {}\n", 2, "expect is empty"),
        ("- name: a\n  expect:\n    stdot: x\n", 3, 'unknown key "expect.stdot"'),
        (f"- name: a\n{OK}  stub: {{}}\n", 3, 'unknown key "stub"'),
        (f"- name: a\n{OK}  resume:\n    approve: true\n", 3, 'resume needs the key "expect"'),
        (f"- name: a\n{OK}  action: up\n", 1, 'no action "up"'),
        (f"- name: a\n{OK}  inputs: {{who: x}}\n", 1, 'no input "who"'),
        (f"- name: a\n{OK}  files: {{../x: y}}\n", 3, "not a path inside the project"),
        (f"- name: a\n{OK}  copy: /etc\n", 3, "not a path inside the project"),
        (f"- name: a\n{OK}  env: {{HOME: /}}\n", 3, 'cannot set the variable "HOME"'),
        (f"- name: a\n{OK}  stubs: {{echo: {{}}}}\n", 3, "part of the shell"),
        (f"- name: a\n{OK}  stubs: {{../x: {{}}}}\n", 3, "not the name of a command"),
        (f"- name: a\n{OK}  stubs: {{x: {{exit: 256}}}}\n", 3, "at most 255"),
        (f'- name: a\n{OK}  stubs: {{x: {{stdout: "\\0"}}}}\n', 1, "NUL"),
        ("- name: a\n  expect: {never: rm *}\n", 2, '"rm", which has no stub'),
        ("- name: a\n  expect: {stdout: ''}\n", 2, "checks nothing"),
        ("- name: a\n  expect:\n    exit: 0\n    calls:\n", 4, "expect.calls has no value"),
        ("- name: a\n  expect: {files: {x: {}}}\n", 2, "checks nothing"),
        ("- name: a\n  expect: {stdout: {matches: '('}}\n", 2, "not a regular expression"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(project, suite, text, line, message):
    path = suite.write("true", cases=text.encode() or b"\n")
    workspace = project.workspace()
    skill = taskp.find_skill(workspace, "job")
    (problem,) = taskp.skill_problems(workspace, skill, thorough=True)
    assert message in problem.message
    assert problem.place == (str(path), line)
    assert taskp.skill_problems(workspace, skill) == []  # It does not keep the skill from running.


def test_the_commands_refuse_an_invalid_file(project, suite):
    suite.write("true", cases="- name: a\n")
    for done in suite.run(), project.run("check"):
        assert done.code == 3
        assert "tests/cases.yaml:1" in done.out + done.err


def test_finding_no_tests_is_an_error(project, suite):
    suite.write("echo ran", name="test", cases=None)
    assert suite.run().code == 2
    assert "test has no tests" in suite.run("test", "--json").json["error"]
    assert project.run("test").out == "ran\n"


def test_a_file_from_windows_is_read_as_typed(suite):
    text = "- Name: a\n  Files: {V: 1.40}\n  Expect:\n    Status: Success\n"
    text += "    stdout: {equals: 1.40}\n"
    suite.write("cat V", cases=text.replace("\n", "\r\n").encode("utf-8-sig"))
    suite.passes()


TEXT = st.text(" ab*\\'\"$`[]?;|)\né", max_size=6)


@settings(max_examples=80)
@given(TEXT, st.lists(TEXT, max_size=2), st.booleans(), TEXT)
def test_a_stub_matches_as_expectations_do(tmp_path_factory, pattern, words, own, output):
    scratch = Scratch(tmp_path_factory.mktemp("it's"))
    scratch.stubs.mkdir()
    scratch.notes.mkdir()
    words = [pattern.replace("*", "a")] if own else words
    write_stub(scratch, "tool", {"args": pattern, "stdout": f"{output}."})
    done = subprocess.run([scratch.stubs / "tool", *words], capture_output=True, input=b"")
    is_fit = fits(pattern, " ".join(words))
    assert calls_made(scratch) == [(" ".join(["tool", *words]), is_fit)]
    assert (done.returncode, done.stdout.decode()) == ((0, f"{output}.\n") if is_fit else (127, ""))
