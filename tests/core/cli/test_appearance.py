"""What the command line looks like on a terminal, and that a pipe gets none of it."""

import re
import time

import pexpect
import pytest

from taskp.cli import duration, layout, table, timestamp
from taskp.cli.summary import run_summary
from taskp.engine.result import Result, StepResult

LONG = "Deploy the API to an environment and roll everything back if a smoke test fails"
SKILL = f"""---
description: {LONG}
mode: template
---
## Migrate
```bash
echo migrated
```
```bash undo
true
```
## Smoke test
```bash
false
```
"""


@pytest.fixture
def screen(terminal):
    def output(line, columns=80):
        child = terminal(f"read; {line}")
        child.setwinsize(24, columns)
        child.sendline()
        child.expect(pexpect.EOF)
        return child.before.replace("\r", "").removeprefix("\n")

    return output


def plain(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)


@pytest.mark.parametrize("words", ["", "list", "show s", "run --help"])
def test_a_narrow_terminal_gets_colour_and_lines_that_fit(project, screen, words):
    project.skill("s", SKILL)
    shown = screen(f"taskp {words}", 52)
    assert "\x1b[1" in shown
    assert [line for line in plain(shown).split("\n") if len(line) > 52 and line[0] != "/"] == []


def test_no_color_and_pipes_get_no_escape_codes(project, screen):
    project.skill("s", SKILL)
    assert "\x1b" not in screen("export NO_COLOR=1; taskp show s; taskp --help; taskp list --no")
    assert screen("taskp list | cat", 40) == f"s  local  {LONG}\n"


def test_help_is_grouped_and_has_examples(project):
    for words, groups in (
        ([], "Skills History Agents Setup"),
        (["run"], "Inputs Steps Approval Output"),
    ):
        headings = re.findall(r"(?m)^(\w[\w ]*):$", project.run(*words, "--help").out)
        assert headings[:4] == groups.split() and headings[-1] == "Examples"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("list --jsn", 'error: unknown flag --jsn\nhint: did you mean "--json"?\n'),
        (
            "list --passphrase=x",
            "error: unknown flag --passphrase\nhint: see `taskp list --help`.\n",
        ),
        ("show", "error: missing argument 'SKILL'\nhint: see `taskp show --help`.\n"),
    ],
)
def test_usage_errors_look_like_all_other_errors(project, words, expected):
    assert project.run(*words.split()) == (2, "", expected)


def test_the_summary_is_only_for_a_terminal(project, screen):
    project.skill("s", SKILL)
    summary = r"  ✓  1\. Migrate +[\d.]+ m?s +undone\n  ✗  2\. Smoke test +[\d.]+ m?s\n\nerror:"
    assert re.search(summary, plain(screen("taskp s --verbose")))
    assert "1. Migrate  " not in project.run("s", "--verbose").err


def test_the_summary_of_many_steps_keeps_the_failure_and_the_slowest():
    steps = [
        StepResult(index=n, title=f"s{n}", status="success", duration_ms=n + 1, attempts=1)
        for n in range(30)
    ]
    steps.append(StepResult(index=30, title="last", status="failed", attempts=3))
    result = Result(
        run_id="", session_id="", skill="s", mode="", status="failed", exit_code=1, steps=steps
    )
    lines = [" ".join(line.split()) for line in run_summary(result).split("\n")]
    assert lines[0] == "✓ 12. s11 12 ms"
    assert lines[-2:] == ["✗ 31. last 0 ms 3 attempts", "and 11 more"]


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        (0, {"optional": (1,)}, "name  local  日本語 text that is rather too long to fit"),
        (30, {}, "name  local  日本語 text that…"),
        (30, {"optional": (1,)}, "name  日本語 text that is rat…"),
        (44, {"cut": False}, f"name  local  日本語 text that is rather too\n{' ' * 13}long to fit"),
        (30, {"cut": False}, "name  local\n    日本語 text that is rather\n    too long to fit"),
    ],
)
def test_a_table_fits_the_terminal(monkeypatch, columns, options, expected):
    monkeypatch.setattr(layout, "columns", lambda _: columns)
    row = ["name", "local", "日本語 text that is rather too long to fit"]
    assert table([row], **options) == expected


def test_times_are_relative_only_on_a_terminal(monkeypatch):
    def ago(seconds):
        return timestamp(int((time.time() - seconds) * 1000))

    assert re.fullmatch(r"[\d-]{10} [\d:]{8}", ago(300))
    monkeypatch.setattr("os.isatty", lambda _: True)
    expected = ["just now", "5 min ago", "2 h ago", "3 d ago"]
    assert [ago(seconds) for seconds in (1, 300, 7200, 3 * 86400)] == expected
    assert re.fullmatch(r"[\d-]{10}", ago(40 * 86400))
    assert duration(5_400_000) == "1 h 30 min"
