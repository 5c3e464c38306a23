"""What `taskp run` prints, where, and how it exits."""

import os
import re
import subprocess
import sys

import pytest

TWO = (
    "---\ndescription: Two\n---\n# One\n```sh\necho a; exit CODE\n```\n# Two\n```sh\necho b\n```\n"
)
ACTIONS = """
    ---
    description: Manage tasks
    actions:
      add: {description: Add one, inputs: [{name: title, message: "Title?"}]}
      list: {description: List them}
    ---
    ## action:add
    ```sh
    echo add {{title}}
    ```
    ## action:list
    ```sh
    echo list
    ```
"""


def test_stdout_holds_only_the_steps_output(project):
    project.skill("s", TWO.replace("CODE", "0"))
    outcome = project.run("run", "s")
    assert outcome[:2] == (0, "a\nb\n")
    assert re.fullmatch(r"\[1/2\] One\n\[2/2\] Two\n✓ s \(.*s\)\n", outcome.err)


@pytest.mark.parametrize(
    ("flags", "out"), [([], "a\n"), (["--force"], "a\nb\n"), (["-qf"], "a\nb\n")]
)
def test_a_failed_step_fails_the_run_under_force_too(project, flags, out):
    project.skill("s", TWO.replace("CODE", "7"))
    outcome = project.run("run", *flags, "s")
    assert outcome[:2] == (1, out)
    error = "error: step 1 (One) failed: exit status 7 from `echo a; exit 7`\n"
    assert f"{error}  .taskp/skills/s/SKILL.md:6\n" in outcome.err


def test_json_is_one_object(project):
    project.skill("s", TWO.replace("CODE", "7"))
    result = project.run("s", "--json", "--force").json
    assert re.fullmatch("tskp_[0-9a-f]{12}", result["session_id"])
    assert [step["exit_code"] for step in result["steps"]] == [7, 0]
    assert [result[key] for key in ("skill", "mode", "status", "output", "error")] == [
        "s",
        "template",
        "failed",
        "a\nb\n",
        "step 1 (One) failed: exit status 7 from `echo a; exit 7`",
    ]


@pytest.mark.parametrize(
    ("words", "code"), [(["absent"], 2), (["s:add"], 1), (["s"], 2), (["s:add", "--x"], 2)]
)
def test_json_is_one_object_for_a_refusal_too(project, words, code):
    project.skill("s", ACTIONS)
    outcome = project.run("run", *words, "--json")
    assert (outcome.code, outcome.json["status"], outcome.json["steps"]) == (code, "failed", [])
    assert outcome.json["error"] in outcome.err


def test_bytes_pass_unchanged(project):
    project.skill("s", "```sh\ncat; printf '\\377\\0\\r\\n'\n```")
    assert os.fsencode(project.run("s", stdin=b"\xfe").out) == b"\xfe\xff\0\r\n"


def test_help_describes_and_runs_nothing(project):
    project.skill("s", ACTIONS)
    assert project.run("s", "add", "--help") == (
        0,
        "s:add: Add one\n\nUsage: taskp run s:add --title TEXT\n\n"
        "Inputs:\n  --title TEXT  Title?\n",
        "",
    )
    assert (
        project.run("run", "s:list", "-h").out == "s:list: List them\n\nUsage: taskp run s:list\n"
    )


def test_a_skill_with_actions_lists_them_and_only_the_short_form_succeeds(project):
    project.skill("s", ACTIONS)
    listing = "Actions:\n  list  List them\n\nActions that need input:\n  add  Add one\n"
    short, full = project.run("s"), project.run("run", "s")
    assert (short.code, full.code) == (0, 2)
    assert listing in short.out and listing in full.out


def test_a_sole_action_that_needs_no_input_runs(project):
    project.skill("s", "---\nactions: {go: }\n---\n## action:go\n```sh\necho went\n```")
    assert project.run("s").out == "went\n"
    assert project.run("s", "-q", "go").out == "went\n"
    assert "went" not in project.run("s", "--help").out


def test_a_missing_input_prints_the_actions_help(project):
    project.skill("s", ACTIONS)
    outcome = project.run("s", "add")
    assert outcome[:2] == (1, "") and "Usage: taskp run s:add --title TEXT" in outcome.err


FORCE = """\
---
description: d
inputs: [{name: force, type: confirm, default: false}, {name: from, default: here}]
%s---
%s```bash
echo {{force}} {{from}}; false
```
```bash
echo deployed
```
"""


def test_after_the_skills_name_an_inputs_flag_wins(project):
    project.skill("own", FORCE % ("", ""))
    assert project.run("own", "--force", "--from", "2")[:2] == (1, "true 2\n")
    assert project.run("run", "--force", "own")[:2] == (1, "false here\ndeployed\n")
    assert "[--force|--no-force] [--from TEXT]" in project.run("own", "--help").out


def test_an_inputs_flag_wins_in_front_of_its_action_too(project):
    body = FORCE.replace("inputs:", "actions:\n b:\n a:\n  inputs:")
    project.skill("own", body % ("", "## action:b\n```sh\n:\n```\n## action:a\n"))
    assert project.run("own", "--force", "a")[:2] == (1, "true here\n")


def test_dry_run_is_always_taskps_flag(project):
    inputs = "inputs: [{name: dry_run, type: confirm, default: false}]"
    project.skill("own", f"---\ndescription: d\n{inputs}\n---\n```sh\ntouch {{{{dry_run}}}}\n```\n")
    outcome = project.run("own", "--dry-run")
    assert outcome.out.startswith("Plan for own") and "--set dry_run=" in outcome.err


@pytest.mark.parametrize(
    "words",
    ["--from a --from=b", "--force --no-force", "-s from=a -s from=b", "-s from=a -s FROM=b"],
)
def test_two_values_for_one_input_are_refused(project, words):
    project.skill("own", FORCE % ("", ""))
    outcome = project.run("own", *words.split())
    assert outcome[:2] == (2, "") and "is given twice" in outcome.err


def test_an_input_from_two_sources_is_refused(project):
    project.skill("own", "---\ndescription: d\ninputs: [{name: v}]\n---\n```bash\necho ran\n```\n")
    project.write("file", "b")
    for other in (["--set-file", "v=file"], ["--v", "b"]):
        outcome = project.run("own", "--set", "v=a", *other)
        assert outcome[:2] == (2, "") and "v is given both" in outcome.err


def test_a_command_wins_its_name_and_run_reaches_the_skill(project):
    project.skill("list", "```sh\necho skill\n```")
    assert project.run("list").out.startswith("list  local  (as `taskp run list`;")
    assert 'as a command, did you mean "list"?' in project.run("lsit").err
    assert project.run("help", "list").out.startswith("Usage: taskp list")
    assert project.run("run", "list").out == "skill\n"


def test_show_as_json(project):
    project.skill("s", ACTIONS)
    assert [action["name"] for action in project.run("show", "s", "--json").json["actions"]] == [
        "add",
        "list",
    ]
    shown = project.run("show", "s:add", "--json").json
    assert (shown["name"], shown["inputs"][0]["required"], len(shown["steps"])) == (
        "s:add",
        True,
        1,
    )


# Besides taskp's own modules, private ones, and what the interpreter loads by itself.
ALLOWED = """
    abc ast bisect bz2 click codecs collections contextlib contextvars copy copyreg dataclasses
    datetime dis encodings enum errno fcntl fnmatch functools gc gettext grp heapq importlib
    inspect ipaddress
    itertools json keyword linecache locale lzma math msvcrt nt ntpath opcode operator org pathlib
    platform pluggy pwd re reprlib resource select selectors shutil signal subprocess termios
    textwrap threading token tokenize types typing urllib uuid warnings weakref zlib
"""


def imports(stderr):
    return set(re.findall(r"\| +(\S+)$", stderr, re.MULTILINE))


@pytest.mark.parametrize("words", [["run", "s:list"], ["list"], ["--help"]])
def test_a_repeated_command_imports_only_light_modules(project, words):
    project.skill("s", ACTIONS)
    project.config("cli.command_timeout_ms = 90000", at=project.home)
    project.run(*words)
    outcome = project.run(*words, env={"PYTHONPROFILEIMPORTTIME": "1"})
    bare = [sys.executable, "-X", "importtime", "-c", "import runpy"]
    imported = imports(outcome.err) - imports(
        subprocess.run(bare, capture_output=True, text=True).stderr
    )
    assert outcome.code == 0 and "pluggy" in imported
    packages = {name.split(".")[0] for name in imported if not name.startswith(("taskp", "_"))}
    assert packages - set(ALLOWED.split()) == set()
    assert imported.isdisjoint({"importlib.metadata", "urllib.request"})
