"""Loading plugins, and what one of them can and cannot break."""

import pytest

import taskp
from taskp import Verdict, events, hookimpl

ECHO = "---\ninputs: [{name: x, type: TYPE, default: a}]\n---\n```sh\necho {{x}}\n```\n"
SHOUT = """
    from taskp import InputType, hookimpl

    @hookimpl
    def taskp_input_types():
        yield InputType(name="TYPE", parse=lambda text, spec, workspace: text.upper())
"""


def states(project, **options):
    return {p["name"]: p for p in project.run("plugins", "--json", **options).json}


def execute(project, plugin):
    project.skill("s", "```sh\necho ran\n```")
    return taskp.execute(taskp.Request(skill="s"), project.workspace(plugins={"acme": plugin}))


def test_a_plugin_is_found_as_soon_as_it_is_installed(project):
    project.skill("s", ECHO.replace("TYPE", "shout"))
    assert project.run("s").code == 3
    project.plugin("shout", SHOUT.replace("TYPE", "shout"))
    assert project.run("s").out == "A\n"
    assert states(project)["shout"]["offers"] == {"input type": ["shout"]}


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('boom')",
        "import sys; sys.exit('boom')",
        "from taskp import hookimpl\n@hookimpl\ndef taskp_observe(boom): pass",
        "from taskp import hookimpl\n@hookimpl\ndef taskp_input_types(): raise OSError('boom')",
    ],
)
def test_a_broken_plugin_is_one_warning_and_a_row(project, source):
    project.plugin("bad", source)
    project.skill("s", ECHO.replace("TYPE", "text"))
    outcome = project.run("s", "--quiet")
    assert outcome[:2] == (0, "a\n")
    assert (
        outcome.err.startswith("warning: plugin bad is broken: ") and outcome.err.count("\n") == 1
    )
    row = states(project)["bad"]
    assert row["state"] == "broken" and "boom" in row["errors"][0]


@pytest.mark.parametrize("source", ["raise RuntimeError", None])
def test_a_required_plugin_must_be_active(project, source):
    if source:
        project.plugin("policy", source)
    project.config('plugins.required = ["policy"]')
    project.skill("s", "```sh\necho ran\n```")
    outcome = project.run("s")
    assert outcome[:2] == (4, "") and "the required plugin policy is not active" in outcome.err


def test_a_disabled_plugin_is_never_imported(project):
    project.plugin("noisy", "open('imported', 'w')")
    project.config('[plugins]\ndisabled = ["noisy"]', at=project.home)
    assert states(project)["noisy"]["state"] == "disabled"
    assert not (project.root / "imported").exists()


@pytest.mark.parametrize(
    ("plugin", "missing"),
    [
        ("template", 'mode "template"'),
        ("inputs", 'type "text"'),
        ("hooks", 'key "hooks"'),
        ("markdown", 'named "s"'),
    ],
)
def test_a_skill_that_needs_a_disabled_plugin_says_so(project, plugin, missing):
    project.skill("s", ECHO.replace("TYPE", "text").replace("inputs", "hooks: {after: ls}\ninputs"))
    assert project.run("s").code == 0
    outcome = project.run("s", env={"TASKP_DISABLE_PLUGINS": f"check, {plugin}"})
    assert outcome.code in (2, 3) and outcome.out == ""
    assert missing in outcome.err and f"{plugin} (disabled)" in outcome.err


def test_a_name_offered_twice_is_an_error_only_when_used(project):
    project.plugin("shout", SHOUT.replace("TYPE", "path"))
    project.skill("other", ECHO.replace("TYPE", "text"))
    project.skill("s", ECHO.replace("TYPE", "path"))
    assert project.run("other").out == "a\n"
    outcome = project.run("s")
    assert 'the plugins inputs and shout both offer the input type "path"' in outcome.err
    assert "[plugins.prefer]" in outcome.err
    project.config('[plugins.prefer]\npath = "shout"', at=project.home)
    assert project.run("s").out == "A\n"


def test_check_finds_dangling_references_and_misspelt_hooks(project):
    assert project.run("plugins", "--check").code == 0
    project.plugin(
        "sloppy",
        """
        from taskp import InputType, hookimpl, lazy

        @hookimpl
        def taskp_input_types():
            yield InputType(name="port", parse=lazy("nowhere:parse"))

        @hookimpl
        def taskp_tool():
            pass

        def taskp_observe(event):
            pass
        """,
    )
    outcome = project.run("plugins", "--check")
    assert outcome.code == 4
    assert outcome.err.splitlines() == [
        'error: sloppy: there is no hook taskp_tool; did you mean "taskp_tools"?',
        "error: sloppy: taskp_observe lacks the @hookimpl decorator",
        "error: sloppy: input type port: cannot load nowhere:parse:"
        " ModuleNotFoundError: No module named 'nowhere'",
    ]


def test_an_observer_sees_the_events_in_order(project):
    seen = []

    class Observer:
        @hookimpl
        def taskp_observe(self, event):
            if not isinstance(event, events.ProcessStarted):  # Output may overtake it.
                seen.append(type(event))

    execute(project, Observer())
    assert seen == [
        events.RunStarted,
        events.StepStarted,
        events.Output,
        events.StepFinished,
        events.RunFinished,
    ]


def test_an_observers_failure_is_one_warning(project):
    project.plugin("spy", "from taskp import hookimpl\n@hookimpl\ndef taskp_observe(): 1 / 0")
    project.skill("s", "```sh\necho ran\n```")
    assert project.run("s", "-q") == (
        0,
        "ran\n",
        "warning: plugin spy failed: ZeroDivisionError: division by zero\n",
    )


@pytest.mark.parametrize(
    "judge",
    [lambda: Verdict("deny", "no"), lambda: Verdict("ask", "hm"), lambda: 1 / 0, lambda: False],
)
def test_an_approvers_objection_or_failure_blocks(project, judge):
    class Policy:
        @hookimpl
        def taskp_approve(self, approval):
            assert approval.detail == "echo ran\n"
            return judge()

    result = execute(project, Policy())
    waits = "cannot prompt" in str(result.error)
    assert (result.status, result.exit_code) == (("stopped", 5) if waits else ("failed", 1))
    assert result.output == ""


def test_a_wrappers_crash_fails_the_run(project):
    class Lock:
        @hookimpl(wrapper=True)
        def taskp_wrap_run(self):
            raise OSError("locked")
            yield

    result = execute(project, Lock())
    assert (result.status, result.output, result.error.message) == ("failed", "", "OSError: locked")


def test_an_approver_judges_hooks_too(project):
    class Policy:
        @hookimpl
        def taskp_approve(self, approval):
            return Verdict("deny", "no") if "touch" in approval.detail else None

    project.skill("s", "---\nhooks: {before: touch M}\n---\n```sh\ntrue\n```")
    result = taskp.execute(taskp.Request(skill="s"), project.workspace(plugins={"acme": Policy()}))
    assert result.error.message == "acme denied the before hook: no"
    assert not (project.root / "M").exists()


def test_a_misfit_for_another_plugins_hook_breaks_only_its_own_plugin(project):
    source = "from taskp import hookimpl\n@hookimpl\ndef taskp_agent_context(rnu): pass"
    project.plugin("acme", source)
    assert [name for name, p in states(project).items() if p["state"] != "active"] == ["acme"]
