"""Steps in other languages: `python run`, `node run`, and those that config or plugins add."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from taskp import ConfigKey, Language, Problem, Skill, Step, StepKind, Workspace, hookimpl, lazy

KIND = "program"

# The working directory must not come first on sys.path: it may be a stranger's clone.
_PYTHON = """\
def _start():
    import sys
    path, code = sys.argv[1:3]
    sys.argv[:3] = [path]
    sys.path[: sys.path[:1] == [""]] = []
    import json, os
    sys.path.insert(0, os.path.dirname(path))
    with open(os.environ.pop("TASKP_INPUTS"), "rb") as file:
        globals().update(inputs=json.load(file), __file__=path)
    def report(kind, error, trace):
        import traceback
        traceback.print_exception(kind, error, trace and trace.tb_next)
    sys.excepthook = report
    del globals()["_start"]
    return compile(code, path, "exec")
exec(_start())
"""
_NODE = (
    'globalThis.require = (await import("node:module")).createRequire(process.cwd() + "/");'
    'globalThis.inputs = JSON.parse(globalThis.require("node:fs")'
    '.readFileSync(process.env.TASKP_INPUTS, "utf8")); delete process.env.TASKP_INPUTS;'
)


@hookimpl
def taskp_executors() -> Iterator[StepKind | Language]:
    yield StepKind(
        name=KIND,
        run=lazy("taskp_languages.steps:run_program"),
        verify=lazy("taskp_languages.steps:verify_program"),
        describe=lazy("taskp_languages.steps:describe_program"),
    )
    yield Language(
        name="python",
        aliases=("py", "python3"),
        command=("python3",),
        arguments=("-u", "-c", _PYTHON, "{skill}", "{code}"),
    )
    yield Language(
        name="node",
        aliases=("js", "javascript"),
        command=("node",),
        arguments=("--input-type=module", "-e", "{code}", "--", "{skill}"),
        prelude=_NODE,
    )


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    yield ConfigKey(
        name="languages",
        type=lazy("taskp_languages.config:Languages"),
        description="Languages for fences marked `run`, or another interpreter for one.",
        example='[languages.python]\ncommand = ["uv", "run", "python"]',
    )


@hookimpl
def taskp_check_skill(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterable[Problem]:
    programs = [each for step in steps for each in (step, step.undo) if each and each.kind == KIND]
    if not programs:
        return ()
    from taskp_languages.lint import program_problems

    return program_problems(workspace, skill, steps, programs, thorough=thorough)
