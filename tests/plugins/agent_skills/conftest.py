import pytest

import taskp


@pytest.fixture
def skill(project):
    """Write an Agent Skill, at home unless told otherwise."""

    def skill(front="", body="Help.\n", *, name="s", at=project.home, folder=".claude"):
        text = f"---\nname: Some Name\ndescription: d\n{front}\n---\n{body}"
        return project.write(at / folder / "skills" / name / "SKILL.md", text.encode())

    return skill


@pytest.fixture
def run(project, model):
    def run(*arguments, **options):
        model.always = "done"
        return taskp.run("s", arguments=arguments, cwd=project.root, env=project.env, **options)

    return run
