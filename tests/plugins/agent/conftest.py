from textwrap import dedent

import pytest


@pytest.fixture
def agent(project, model):
    """Writes the agent skill `a` from frontmatter and a body, and runs it."""

    def run(*words, head="", body="Do it.", **options):
        project.skill("a", f"---\nmode: agent\n{dedent(head).strip()}\n---\n{dedent(body)}\n")
        return project.run("run", "a", *words, **options)

    return run
