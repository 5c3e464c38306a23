"""What other plugins and front ends use."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

import taskp
from taskp import Executor, Frontend, Request, Step, Template, events, hookimpl
from taskp_history import can_resume, recent_skills, resuming


class Person(Frontend):
    name = "desk"

    def __init__(self, agrees=True):
        self.agrees, self.asked, self.resumable = agrees, [], None

    def ask(self, question):
        self.asked.append(question.name)
        return "typed-password"

    def approve(self, approval):
        self.asked.append(approval.kind)
        return self.agrees

    def show(self, event):
        if isinstance(event, events.RunFinished):
            self.resumable = can_resume(event.run)


def resume(workspace, frontend):
    with resuming(workspace, None, frontend) as (request, there):
        return taskp.execute(request, there, frontend)


def test_recent_skills_come_newest_first_and_once(project, book):
    workspace = project.workspace()
    assert recent_skills(workspace) == []
    for name in "abac":
        book.write("true", name=name)
        taskp.execute(Request(skill=name), workspace)
    assert recent_skills(workspace) == ["c", "a", "b"]


def test_any_front_end_can_resume_and_is_asked_what_is_needed(project, book):
    keys = "inputs: [{name: pw, type: password}]"
    book.write("export A_TOKEN=1", "test -e mended", "echo $A_TOKEN {{pw}}", keys=keys)
    workspace, first, second = project.workspace(), Person(), Person()
    taskp.execute(Request(skill="book"), workspace, first)
    assert first.resumable
    book.mend()
    with pytest.raises(taskp.RefusedError, match="A_TOKEN from step 1"):
        resume(workspace, Person(agrees=False))
    assert resume(workspace, second).output == "1 typed-password\n"
    assert (second.asked, second.resumable) == (["resume", "pw"], False)
    assert book.runs[0]["caller"] == "desk"


def test_a_program_that_is_interrupted_lets_go_of_the_record(project, book):
    class Interrupted(Frontend):
        def show(self, event):
            if isinstance(event, events.StepStarted):
                raise KeyboardInterrupt

    book.write("echo a >>marks")
    with pytest.raises(KeyboardInterrupt):
        taskp.execute(Request(skill="book"), project.workspace(), Interrupted())
    book.resume("--yes")
    assert book.marks == ["a"]


def test_a_skill_made_in_memory_is_recorded_but_not_resumable(project, book):
    book.write("false")
    workspace, person = project.workspace(), Person()
    skill = replace(taskp.find_skill(workspace, "book"), ref="made-up")
    taskp.execute(Request(skill=skill), workspace, person)
    assert person.resumable is False
    assert book.runs[0]["skill"] == "made-up"
    assert "give that command again" in book.refusal()


@pytest.mark.parametrize(
    ("style", "word", "resumable", "hinted"),
    [
        ("text", "a b", True, True),
        ("verbatim", "-v", True, False),
        ("text", "x:pa55", False, False),
    ],
)
def test_free_arguments_come_back_unless_they_held_a_password(
    project, book, style, word, resumable, hinted
):
    book.write(keys="mode: wrap\ninputs: [{name: pw, type: password, default: pa55}]")
    skill = replace(taskp.find_skill(project.workspace(), "book"), ref="wrap", arguments=style)
    listing = taskp.Listing(name="wrap", scope=skill.scope, path=skill.path, load=lambda _: skill)
    seen, hints = [], []

    def run_step(call):
        seen.append(list(call.run.request.arguments))
        return 1

    class Wrapper:
        @hookimpl
        def taskp_skill_sources(self):
            yield taskp.SkillSource(name="wrap", find=lambda workspace, name: [listing])

        @hookimpl
        def taskp_executors(self):
            plan = [Step(kind="wrap", template=Template.literal(""))]
            yield Executor(name="wrap", plan=lambda skill, workspace: plan)
            yield taskp.StepKind(name="wrap", run=run_step)

    class Console(Frontend):
        has_shell = True

        def show(self, event):
            if isinstance(event, events.Notice) and event.level == "hint":
                hints.append(event.text)

    workspace = project.workspace(plugins={"wrap": Wrapper()})
    taskp.execute(Request(skill="wrap", arguments=[word]), workspace, Console())
    assert bool(hints) == hinted
    with (
        nullcontext()
        if resumable
        else pytest.raises(taskp.TaskpError, match="contained a password")
    ):
        resume(workspace, Frontend())
    assert seen == [[word]] * (1 + resumable)


def test_a_failed_lane_goes_on_while_its_neighbour_and_an_optional_failure_stay_over(project, book):
    def step(code, **fields):
        return Step(kind="bash", template=Template.literal(code), **fields)

    class Lanes:
        @hookimpl
        def taskp_executors(self):
            yield Executor(name="lanes", plan=lambda skill, workspace: plan)

    plan = [
        step("echo optional >>marks; false", optional=True),
        step("until grep -q right marks; do sleep 0.02; done; test -e mended", lane=(0, 0)),
        step("echo left >>marks", lane=(0, 0)),
        step("echo right >>marks", lane=(0, 1)),
    ]
    book.write(keys="mode: lanes")
    workspace = project.workspace(plugins={"lanes": Lanes()})
    assert not taskp.execute(Request(skill="book"), workspace).ok
    book.mend()
    assert resume(workspace, Frontend()).ok
    assert book.marks == ["optional", "right", "left"]


def test_a_plugin_keeps_its_own_progress_and_takes_over_the_resume(project, book):
    project.plugin(
        "rows",
        """
        from taskp import Request, hookimpl
        from taskp.cli import run_in_console
        from taskp.events import StepStarted
        from taskp_history import keep

        @hookimpl
        def taskp_observe(event):
            if isinstance(event, StepStarted):
                keep(event.run, "rows", {"row": event.step})

        @hookimpl(optionalhook=True)
        def taskp_resume_run(claim, flags):
            print(claim.saved.notes["rows"], flags["yes"], flush=True)
            return run_in_console(claim.workspace, Request(skill="book", progress=claim.progress))
        """,
    )
    book.write("false")
    assert "taskp resume" in book.fail().err
    project.run("resume")
    assert project.run("resume", "--yes").out == "[{'row': 0}, {'row': 0}] True\n"
    assert len(book.runs) == 1
    assert "only the plugin rows" in book.refusal(env={"TASKP_DISABLE_PLUGINS": "rows"})
