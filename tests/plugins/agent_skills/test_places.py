"""Nested folders, commands, plugins, and taskp's own skills among Agent Skills."""

import json

import pytest

import taskp

STEP = "```bash\necho ran\n```\n"


def run(project, ref, *arguments, **options):
    return taskp.run(ref, arguments=arguments, cwd=project.root, env=project.env, **options)


@pytest.mark.parametrize("folder", [".taskp", ".agents", ".claude"])
@pytest.mark.parametrize(
    "front",
    [
        "mode: template\nmetadata: {github-repo: a/b}",
        "inputs: [{name: a, default: b}]\nlicense: MIT\nargument-hint: '[a]'",
        "Actions: {go: {}}\ncompatibility: Needs taskp",
    ],
)
def test_a_shell_procedure_is_never_a_prompt(project, model, folder, front):
    text = f"---\ndescription: d\n{front}\n---\n" + "## action:go\n" * ("go" in front) + STEP
    project.write(project.home / folder / "skills/s/SKILL.md", text)
    assert run(project, "s").output == "ran\n" and not model.requests


@pytest.mark.parametrize("front", ["mode: templte", "mode: template\nlicense: `MIT`"])
def test_a_broken_procedure_is_no_prompt_either(project, skill, front):
    skill(front, STEP)
    with pytest.raises(taskp.TaskpError) as refusal:
        run(project, "s")
    assert refusal.value.code in (2, 3)


@pytest.mark.parametrize("ref", ["s", ".agents/skills/team/s"])
def test_a_projects_installed_procedure_needs_trust_until_it_changes(project, ref):
    project.write(".agents/skills/team/s/SKILL.md", f"---\nmode: template\n---\n{STEP}")
    assert "echo ran" in run(project, ref, dry_run=True).output
    with pytest.raises(taskp.TaskpError, match="not trusted"):
        run(project, ref, yes=True)
    assert "echo ran" in project.run("trust").out
    assert run(project, ref).output == "ran\n"
    project.write(".agents/skills/team/s/scripts/a.sh", "true")
    with pytest.raises(taskp.TaskpError, match="not trusted"):
        run(project, ref)


def test_skills_in_nested_folders_are_named_after_their_own(project):
    project.skill("ops/ship", STEP)
    project.skill("ops/ship/examples/inner", STEP)
    project.write(".claude/skills/a/b/deep/SKILL.md", "Go.")
    assert [each.name for each in taskp.list_skills(project.workspace())] == ["ship", "deep"]
    assert run(project, "ship").output == "ran\n"


def test_commands_have_claude_codes_names(project, skill, model):
    model.always = "done"
    project.write(".claude/commands/review.md", "Review $0.")
    project.write(".claude/commands/s.md", "Hidden by the skill.")
    project.write(".claude/commands/git/pr.md", "---\nallowed-tools: Bash\n---\n!`echo open`")
    skill(at=project.root, body="The skill.")
    listed = {each.name: list(each.actions) for each in taskp.list_skills(project.workspace())}
    assert listed == {"git": ["pr"], "review": [], "s": []}
    assert project.run("trust").code == 0
    assert run(project, "review", "a.py").ok and run(project, "s").ok and run(project, "git:pr").ok
    assert [each.prompt for each in model.requests] == ["Review a.py.", "The skill.", "open"]
    with pytest.raises(taskp.TaskpError, match="needs an action"):
        run(project, "git")


def test_enabled_plugins_are_found(project, model):
    installs = {}
    for name, where in {"kit": None, "off": None, "here": project.root, "there": "/else"}.items():
        root = project.home / "cache" / name
        project.write(root / "skills/audit/SKILL.md", "In ${CLAUDE_PLUGIN_ROOT}.")
        project.write(root / "commands/fix.md", "Fix.")
        project.write(root / "more/extra/SKILL.md", "Extra.")
        project.write(root / ".claude-plugin/plugin.json", '{"skills": ["./more"]}')
        installs[f"{name}@m"] = [{"installPath": str(root), "projectPath": where and str(where)}]
    index = project.home / ".claude/plugins/installed_plugins.json"
    project.write(index, json.dumps({"version": 2, "plugins": installs}))
    enabled = {"enabledPlugins": dict.fromkeys(installs, True)}
    project.write(project.home / ".claude/settings.json", json.dumps(enabled))
    project.write(".claude/settings.local.json", '{"enabledPlugins": {"off@m": false}}')
    listed = {each.name: list(each.actions) for each in taskp.list_skills(project.workspace())}
    assert listed == dict.fromkeys(["here", "kit"], ["audit", "extra", "fix"])  # noqa: RUF024
    model.script("done")
    assert run(project, "kit:audit").ok
    assert model.requests[0].prompt == f"In {project.home}/cache/kit."
    index.write_text("{")
    workspace = project.workspace()
    assert taskp.list_skills(workspace) == [] and "is skipped" in workspace.warnings[0]
