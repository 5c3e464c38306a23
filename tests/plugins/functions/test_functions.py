import json

import pytest

import taskp
from taskp import TaskpError, list_skills
from taskp.testing import call

TYPED = """
    from __future__ import annotations

    import enum
    from dataclasses import dataclass
    from datetime import date
    from pathlib import Path
    from typing import Annotated, Literal, Optional

    Size = Literal["s", "m"]

    class Colour(enum.Enum):
        RED = "red"

    @dataclass
    class Point:
        x: int

    def show(value: {annotation}):
        return repr(value)
"""


def run(project, name, inputs=None, **options):
    return taskp.run(name, inputs, cwd=project.root, env=project.env, **options)


def write(project, source, name="tools"):
    return project.write(f".taskp/plugins/{name}.py", source)


@pytest.mark.parametrize(
    ("annotation", "typed", "arrives", "refused"),
    [
        ("str", "", "''", None),
        ("int", "010", "10", "1.5"),
        ("float", "2", "2.0", "two"),
        ("bool", "no", "False", "maybe"),
        ("Optional[Annotated[int, 'n']]", "3", "3", "x"),
        ("Path | None", "a b", "PosixPath('a b')", None),
        ("Size", "m", "'m'", "xl"),
        ("Literal[1, 2]", "2", "2", "3"),
        ("Colour", "red", "<Colour.RED: 'red'>", "blue"),
        ("tuple[int, ...]", "[1, 2]", "(1, 2)", '["a"]'),
        ("list[str]", '["1"]', "['1']", '"ab"'),
        ("Point", '{"x": 1}', "Point(x=1)", "{}"),
        ("list[Point]", '[{"x": 1}]', "[Point(x=1)]", '[{"x": 1, "z": 2}]'),
        ("dict[int, int]", '{"1": 2}', "{1: 2}", None),
        ("bytes", "abcd", "b'abcd'", None),
        ("Optional[bytes]", "abcd", "b'abcd'", None),
        ("date", "2030-01-02", "datetime.date(2030, 1, 2)", "soon"),
        ("str | Path", "x", "'x'", None),
        ("Unknown", "x", "'x'", None),
    ],
)
def test_the_signature_types_the_inputs(project, annotation, typed, arrives, refused):
    write(project, TYPED.format(annotation=annotation))
    assert run(project, "show", {"value": typed}).output == f"{arrives}\n"
    if refused:
        try:
            told = run(project, "show", {"value": refused}).log
        except TaskpError as error:
            told = error.message
        assert told.startswith("value: ")


def test_inputs_come_by_position_or_flag_and_python_fills_in_the_rest(project):
    write(
        project,
        """
        def tell(a, /, b=2, c=len("abc"), *more: int, force: bool = False, model: str = None):
            return [a, b, c, more, force, model]
        """,
    )
    assert project.run("tell", "$(x) *").json == ["$(x) *", 2, 3, [], False, None]
    words = ["--force", "x", "--b", "-5", "6", "7", "8", "--model", "m"]
    assert project.run("tell", *words).json == ["x", -5, 6, [7, 8], True, "m"]
    assert run(project, "tell", {"a": "z" * 500_000}).output.count("z") == 500_000


def test_a_computed_default_gives_its_type(project):
    write(
        project,
        """
        from pathlib import Path

        WIPE = False

        def show(wipe=WIPE, seconds=60 * 60, folder=Path("."), note=None):
            return repr((wipe, seconds, folder, note))
        """,
    )
    outcome = project.run("run", "show", "false", "5", "a", "7")
    assert outcome.out == "(False, 5, PosixPath('a'), '7')\n"


def test_views_and_ranges_are_returned_as_arrays(project):
    write(project, 'def show(): return [{"a": 1}.keys(), range(2), (n for n in [3])]')
    assert json.loads(run(project, "show").output) == [["a"], [0, 1], [3]]


def test_the_docstring_is_the_help(project):
    write(
        project,
        '''
        def greet(who: str):
            """Greet someone.

            At length.

            Args:
                who: Their name.
            """
        ''',
    )
    assert project.run().out.startswith("greet  Greet someone.\n")
    usage = "Usage: taskp run greet WHO\n\nInputs:\n  WHO  Their name.\n"
    assert project.run("greet", "--help").out == f"greet: Greet someone.\n\nAt length.\n\n{usage}"


def test_what_is_returned_is_the_output(project):
    write(project, "def helper():\n    return 'beside'", "_shared")
    write(
        project,
        """
        import sys
        from _shared import helper

        def nothing(): print("printed")
        def table(): return {"é": {1}}
        def lines(): yield from (helper(), 0)
        def raw(): return b"\\x00z"
        def piped(): return sys.stdin.read().upper()
        async def later(): return "awaited"
        """,
    )
    outputs = [run(project, name).output for name in ("nothing", "table", "lines", "raw", "later")]
    assert outputs == ["printed\n", '{"é": [1]}\n', "beside\n0\n", "\0z", "awaited\n"]
    assert project.run("piped", stdin="hi").out == "HI\n"
    assert not (project.root / ".taskp/plugins/__pycache__").exists()


def test_a_failure_shows_only_the_authors_frames_and_an_exit_code_passes(project):
    write(project, "def fail():\n    1 / 0\n\ndef leave():\n    raise SystemExit(9)")
    result = run(project, "fail")
    assert result.exit_code == 1 and 'tools.py", line 2' in result.log
    assert "ZeroDivisionError" in result.log and "child.py" not in result.log
    assert run(project, "leave").exit_code == 9


def test_only_public_functions_are_listed_and_nothing_is_imported(project):
    write(project, "open('M', 'w')\nfrom os import getcwd\ndef one(): ...\ndef _two(): ...")
    write(project, "__all__ = ['three']\ndef three(): ...\ndef four(): ...", "more")
    project.write(project.home / ".tasak/plugins/mine.py", "def five(): ...")
    assert [each.name for each in list_skills(project.workspace())] == ["one", "three", "five"]
    assert "one()" in run(project, "one", dry_run=True).output
    assert not (project.root / "M").exists()


def test_a_syntax_error_breaks_that_file_alone_and_an_edit_counts_at_once(project):
    write(project, "def good(): return 1")
    project.write(project.home / ".taskp/plugins/mine.py", "def mend(): return 'not this'")
    write(project, "def mend():\n    return (", "bad")
    listed = {each.name: each.error for each in list_skills(project.workspace())}
    assert "bad.py:2: bad.py is not valid Python" in listed["bad"] and not listed["good"]
    with pytest.raises(TaskpError, match="not valid Python"):
        run(project, "mend")
    for value in "12":
        write(project, f"def mend():\n    return {value}", "bad")
        assert run(project, "mend").output == f"{value}\n"


def test_two_functions_of_one_name_in_a_scope_are_refused(project):
    write(project, "def main(): ...", "a")
    write(project, "def main(): ...", "b")
    with pytest.raises(TaskpError, match=r"main is also a function of .*b\.py"):
        run(project, "main")


def test_a_module_in_the_working_directory_shadows_nothing(project):
    project.write(project.home / ".taskp/plugins/mine.py", "import csv\ndef mine(): return 1")
    for name in ("json", "csv"):
        project.write(f"{name}.py", "raise SystemExit(66)")
    assert run(project, "mine").output == "1\n"


class TestAsTools:
    ADD = "def add(a: int, more: list[int] = [], *notes):\n    return 10 // a + sum(more)"

    def skill(self, project, tools, **where):
        text = f"---\nmode: agent\ntools: {json.dumps(tools)}\n---\nGo."
        project.skill("ask", text, **where)

    @pytest.mark.parametrize("listed", ["add", "function:add", "function:*"])
    def test_a_model_calls_one_and_hears_of_its_failures(self, project, model, listed):
        write(project, self.ADD)
        self.skill(project, [listed])
        calls = [call("add", a=5, more=[1, 2], notes=["n"]), call("add", a=0), call("add", b=1)]
        model.script(calls, "done")
        assert run(project, "ask").output.strip() == "done"
        assert model.requests[0].tools == ["add", "fail"]
        good, crashed, invalid = model.requests[1].results
        assert good == "5" and "ZeroDivisionError" in crashed and "invalid arguments" in invalid

    def test_one_works_in_its_steps_directory_with_its_exports(self, project, model):
        write(project, "import os\ndef where(): return [os.listdir(), os.environ['STAGE']]")
        project.write("web/page", "")
        steps = "```bash\nexport STAGE=test\n```\n```agent cwd=web\nWork.\n```\n"
        project.skill("ask", f"---\ntools: [where]\n---\n{steps}")
        model.script(call("where"), "done")
        assert run(project, "ask").ok
        assert model.requests[1].results == ['[["page"], "test"]']

    def test_a_mistyped_name_is_caught_before_the_run(self, project):
        write(project, self.ADD)
        self.skill(project, ["ad"])
        assert project.run("check").code == 3

    def test_your_own_skill_needs_trust_to_use_a_projects(self, project, model):
        write(project, self.ADD)
        self.skill(project, ["add"], at=project.home)
        model.script(call("add", a=10), "done")
        assert "not trusted" in run(project, "ask").error.message and not model.requests
        assert project.run("trust").code == 0
        assert run(project, "ask").ok and model.requests[1].results == ["1"]
        write(project, "", "_imported")
        assert "not trusted" in run(project, "ask").error.message


def test_each_item_of_an_async_generator_is_a_line(project):
    project.write(".taskp/plugins/a.py", "async def count():\n    yield 1\n    yield 'two'\n")
    assert project.run("count").out == "1\ntwo\n"
