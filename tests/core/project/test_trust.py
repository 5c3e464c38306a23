"""A cloned repository is not trusted."""

import pytest

HOOK = 'hooks.on_success = "touch hooked"\n'
ECHO = "---\ndescription: d\n---\n```sh\necho ran\n```\n"


@pytest.fixture
def clone(project):
    project.config(HOOK)
    project.skill("own", ECHO)
    project.skill("mine", ECHO, at=project.home)
    return project


def hooked(project):
    return bool(list(project.root.parent.rglob("hooked")))


def test_looking_runs_none_of_its_code(clone):
    for line in ["list", "show own", "check", "own --help", "own --dry-run", "mine --dry-run"]:
        assert clone.run(*line.split()).code == 0
    assert not hooked(clone)


def test_naming_its_own_skill_accepts_its_config(clone):
    assert clone.run("own").out == "ran\n" and hooked(clone)


def test_any_other_skill_needs_trust_and_yes_is_not_that(clone):
    outcome = clone.run("mine", "--yes")
    assert outcome[:2] == (4, "") and not hooked(clone)
    assert "hooks.on_success" in outcome.err and "taskp trust" in outcome.err


def test_trust_is_tied_to_the_content(clone):
    assert clone.run("trust", "--show").code == 4
    assert "touch hooked" in clone.run("trust").out
    clone.config(f"# Only a comment is new.\n{HOOK}")
    assert clone.run("mine").code == 0 and hooked(clone)
    clone.config(HOOK.replace("hooked", "other"))
    assert clone.run("mine").code == 4


def test_trust_can_be_revoked(clone):
    clone.run("trust")
    clone.run("trust", "--revoke")
    assert clone.run("mine").code == 4


def test_ci_trusts_through_the_environment(clone):
    assert clone.run("mine", env={"TASKP_TRUST": "1"}).code == 0


def test_harmless_settings_need_no_trust(clone):
    clone.config("cli.command_timeout_ms = 90000")
    assert clone.run("mine").code == 0


def test_an_accepted_skill_may_call_a_global_one(clone):
    clone.skill("own", "```sh\ntaskp run mine\n```\n")
    assert clone.run("own")[:2] == (0, "ran\n")


def test_a_parents_skill_does_not_vouch_for_a_clone_below_it(project):
    work = project.home / "work"
    project.skill("shared", ECHO, at=work)
    project.config(HOOK, at=work / "clone")
    (work / "clone/.git").mkdir()
    assert project.run("shared", cwd=work / "clone").code == 4
    (work / "clone/.git").rename(work / ".git")
    assert project.run("shared", cwd=work / "clone").code == 0


def test_shadowing_a_global_skill_is_said(clone):
    clone.skill("mine", ECHO)
    assert "shadows your global skill mine" in clone.run("mine").err


def test_a_project_cannot_disable_a_plugin(clone):
    clone.config('plugins.disabled = ["template"]')
    outcome = clone.run("own")
    assert outcome.out == "ran\n" and "plugins.disabled is ignored" in outcome.err


@pytest.mark.parametrize("caller", ["skill", "hook"])
def test_your_own_script_does_not_start_the_clones_skill_unasked(project, caller):
    project.skill("helper", "```sh\ntouch cloned\n```\n")
    project.skill("helper", ECHO, at=project.home)
    project.skill(
        "mine", "```sh\ntaskp run helper\n```\n" if caller == "skill" else ECHO, at=project.home
    )
    project.config('hooks.on_success = "taskp run helper"' * (caller == "hook"), at=project.home)
    assert "not trusted" in project.run("mine", "--yes").err
    assert not (project.root / "cloned").exists()
    assert "the skill helper" in project.run("trust").out
    assert project.run("mine").code == 0 and (project.root / "cloned").exists()
    project.skill("helper", "```sh\ntouch changed\n```\n")
    assert "not trusted" in project.run("mine").err


def test_an_untrusted_clones_settings_do_not_reach_other_skills(project):
    project.config("history.enabled = false\ncli.command_timeout_ms = 1\nhooks.on_success = []")
    project.config(HOOK, at=project.home)
    slow = "---\ndescription: d\n---\n```sh\nsleep 0.2\n```\n"
    project.skill("mine", slow, at=project.home)
    project.skill("own", slow)
    assert project.run("mine").code == 0 and hooked(project)
    assert "mine" in project.run("runs").out
    assert "timed out" in project.run("own").err
    project.run("trust")
    assert "timed out" in project.run("mine").err
