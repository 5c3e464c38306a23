"""Skills that are named by a path."""

import pytest

import taskp

STEP = "```bash\necho ran\n```\n"


def run(project, ref, **options):
    return taskp.run(ref, cwd=project.root, env=project.env, **options)


@pytest.mark.parametrize("ref", ["ops/ship/SKILL.md", "./ops/ship/", "ops/ship:go", "ops/other.md"])
def test_a_path_runs_the_skill_as_it_is(project, ref):
    text = "---\nactions: {go: {}}\n---\n## action:go\n```bash\necho {{__skill_dir__}}\n```\n"
    project.write("ops/ship/SKILL.md", text)
    project.write("ops/other.md", text)
    folder = "ops" if "other" in ref else "ops/ship"
    assert run(project, ref).output == f"{project.root / folder}\n"


def test_a_name_wins_over_a_folder_and_a_path_to_a_named_skill_is_that_skill(project):
    project.write("s/SKILL.md", "---\nmode: template\n---\n```bash\necho folder\n```\n")
    assert run(project, "s").output == "folder\n"
    project.skill("s", STEP)
    assert run(project, "s").output == "ran\n"
    assert run(project, ".taskp/skills/s").skill == "s"


def test_fences_that_may_be_an_agent_skills_examples_need_approval(project):
    project.write("a/SKILL.md", f"---\nname: a\ndescription: d\n---\n{STEP}")
    project.write("b/SKILL.md", "---\nname: b\ndescription: d\n---\nExplain it.")
    assert run(project, "a").status == "stopped"
    assert run(project, "a", yes=True).output == "ran\n"
    assert taskp.find_skill(project.workspace(), "b").mode == "agent"


def test_a_run_by_path_can_be_resumed(project):
    project.write("a/SKILL.md", "---\nmode: template\n---\n```bash\ncat needed\n```\n")
    assert project.run("run", "a/SKILL.md").code == 1
    project.write("needed", "there\n")
    assert project.run("resume").out == "there\n"


def test_a_model_cannot_run_a_file_by_its_path(project, model):
    from taskp.testing import call

    project.write("a/SKILL.md", "---\nmode: template\n---\n```bash\ntouch M\n```\n")
    project.skill("ask", "---\nmode: agent\ntools: [taskp_run]\n---\nGo.")
    model.script(call("taskp_run", skill="./a"), "done")
    assert run(project, "ask", yes=True).ok
    assert "no skill named" in model.requests[-1].results[0] and not (project.root / "M").exists()
