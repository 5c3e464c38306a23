"""The approval hook."""

import pytest

from taskp.testing import call

POLICY = 'deny_tools = ["wri*"]\ndeny_commands = ["touch denied"]\nask_commands = ["touch asked"]'


def step(project, command):
    front = "inputs: [{name: what, default: denied}]"
    project.skill("do", f"---\n{front}\n---\n```bash\n{command}\n```\n")


@pytest.mark.parametrize(
    "command", ["touch denied", "true&&touch  \\\n 'denied'", "touch {{what}}", 'touch "{{what}}"']
)
def test_a_denied_step_does_not_run_even_with_yes(project, configure, command):
    configure(policy=POLICY)
    step(project, command)
    outcome = project.run("do", "--yes")
    assert outcome.code == 1 and 'has "touch denied" in deny_commands' in outcome.err
    assert not (project.root / "denied").exists()


def test_a_rule_matches_whole_words(project, configure):
    configure(policy=POLICY)
    step(project, "touch denied-not")
    assert project.run("do").code == 0


def test_an_ask_rule_needs_approval(project, configure):
    configure(policy=POLICY)
    step(project, "touch asked")
    assert "needs approval" in project.run("do").err and not (project.root / "asked").exists()
    assert project.run("do", "--yes").code == 0


def test_a_model_is_told_of_denials_and_goes_on(project, model, configure):
    configure(policy=POLICY)
    project.skill("ask", "---\nmode: agent\n---\nNever touch denied things.\n")
    model.script(
        call("write", path="denied", content=""),
        call("bash", command="touch denied"),
        call("bash", command="echo fine"),
    )
    assert project.run("ask", "--yes").out == "Done.\n"
    tool, command, allowed = model.requests[-1].results
    assert "deny_tools" in tool and "deny_commands" in command and allowed == "fine\n"
    assert not (project.root / "denied").exists()


@pytest.mark.parametrize(
    "config",
    [
        "[gateway.policy]\ndeny_commands = []",
        'isolate = true\n[gateway.policy]\ndeny_commands = ["x"]\nask_commands = ["touch denied"]',
        '[plugins]\ndisabled = ["gateway"]',
    ],
)
def test_a_project_cannot_weaken_the_policy(project, configure, config):
    configure(policy=POLICY)
    project.config(config)
    step(project, "touch denied")
    assert "gateway denied" in project.run("do", "--yes", env={"TASKP_TRUST": "1"}).err
    assert not (project.root / "denied").exists()


def test_a_skills_hook_is_held_to_the_policy(project, configure):
    configure(policy=POLICY)
    project.skill("do", "---\nhooks: {before: touch denied}\n---\n```bash\ntrue\n```\n")
    assert "gateway denied" in project.run("do").err
    assert not (project.root / "denied").exists()


def test_a_project_can_tighten_the_policy(project, configure):
    configure(policy=POLICY)
    project.config('[gateway.policy]\ndeny_commands = ["touch asked"]')
    step(project, "touch asked")
    assert "gateway denied" in project.run("do", "--yes").err
