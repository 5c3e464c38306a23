"""Hooks behave as pluggy documents, and one plugin's failure stays its own."""

from types import SimpleNamespace

import pytest

import taskp
from taskp import InputType, Request, StateKey, TaskpError, Verdict, hookimpl
from taskp.events import RunFinished
from taskp.testing import call


@pytest.fixture
def run_with(project):
    project.skill("s", "```bash\necho step\n```")

    def run(*functions, **request):
        plugins = {f"p{n}": SimpleNamespace(**{f.__name__: f}) for n, f in enumerate(functions)}
        return taskp.execute(Request(skill="s", **request), project.workspace(plugins=plugins))

    return run


def observer(seen):
    @hookimpl
    def taskp_observe(event):
        seen.append(type(event))

    return taskp_observe


def test_a_wrapper_surrounds_the_observers(run_with):
    seen = []

    @hookimpl(wrapper=True)
    def taskp_observe():
        seen.append("before")
        results = yield
        seen.append("after")
        return results

    assert run_with(taskp_observe, observer(seen)).ok
    assert seen[-3:] == ["before", RunFinished, "after"]


@pytest.mark.parametrize("early", [True, False])
def test_a_crashing_wrapper_is_muted_and_the_others_see_each_event_once(run_with, early):
    seen, alone, crashes = [], [], []

    @hookimpl(wrapper=True)
    def taskp_observe():
        if not early:
            yield
        crashes.append(1)
        raise ValueError("oops")

    assert run_with(taskp_observe, observer(seen)).ok and run_with(observer(alone)).ok
    assert len(crashes) == 1 and [kind for kind in seen if kind in alone] == alone


@pytest.mark.parametrize(("added", "ok"), [([], True), ([Verdict("deny", "frozen")], False)])
def test_a_wrapper_on_approve_passes_verdicts_on(run_with, added, ok):
    @hookimpl(wrapper=True)
    def taskp_approve():
        return [*(yield), *added]

    result = run_with(taskp_approve)
    assert result.ok == ok
    assert ok or ("p0 denied" in result.error.message and "frozen" in result.error.message)


def test_a_wrapper_on_approve_that_crashes_or_returns_nothing_lets_no_denial_slip(run_with):
    def denier():
        @hookimpl
        def taskp_approve():
            return Verdict("deny", "frozen")

        return taskp_approve

    def wrapper(crashes):
        @hookimpl(wrapper=True)
        def taskp_approve():
            yield
            assert not crashes

        return taskp_approve

    assert "p0 denied" in run_with(denier(), wrapper(False)).error.message
    assert "p0 denied" in run_with(wrapper(True)).error.message


def test_a_wrapper_on_prepare_run_can_add_to_the_plan(run_with):
    @hookimpl(wrapper=True)
    def taskp_prepare_run():
        return [*(yield), [("owner", "ops")]]

    assert "owner: ops" in run_with(taskp_prepare_run, dry_run=True).output


def test_a_wrapper_on_a_registration_hook_can_filter(project, run_with):
    @hookimpl(wrapper=True)
    def taskp_input_types():
        return [[kind for kind in kinds if kind.name != "number"] for kinds in (yield)]

    workspace = project.workspace(
        plugins={"p": SimpleNamespace(taskp_input_types=taskp_input_types)}
    )
    names = {kind.name for kind in workspace.plugins.all(InputType)}
    assert "text" in names and "number" not in names


def test_the_launch_hook_sees_steps_hooks_context_and_tool_calls(project, model, run_with):
    project.skill(
        "s",
        """
        ---
        tools: [bash]
        hooks: {before: 'echo $WRAPPED >hook'}
        context: [{type: command, run: 'echo context $WRAPPED'}]
        ---
        ```bash
        echo step $WRAPPED
        ```
        ```agent
        Go.
        ```
        """,
    )
    model.script(call("bash", command="echo tool $WRAPPED"), "Done.")
    purposes = []

    @hookimpl(wrapper=True)
    def taskp_launch(launch):
        purposes.append(launch.purpose)
        launch.argv = ["env", "WRAPPED=yes", *launch.argv]
        return (yield)

    assert run_with(taskp_launch).output == "step yes\nDone.\n"
    assert purposes == ["hook", "step", "context", "tool"]
    assert (project.root / "hook").read_text() == "yes\n"
    assert "context yes" in model.requests[0].prompt
    assert model.requests[1].results == ["tool yes\n"]


def test_state_keys_do_not_collide_and_extra_cannot_replace_a_result_field(run_with):
    ours, theirs = StateKey(), StateKey()

    @hookimpl
    def taskp_prepare_run(run):
        run.state[ours] = 1
        if theirs in run.state:
            raise TaskpError("the keys collide")
        run.extra.update(status="forged", ticket=run.state[ours])

    data = run_with(taskp_prepare_run).to_json()
    assert (data["status"], data["ticket"]) == ("success", 1)
