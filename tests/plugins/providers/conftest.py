import pytest

import taskp


@pytest.fixture
def run(project, model):
    """Runs an agent skill in this process, against the scripted server in one of its formats."""

    def run(api_type, *, head="", body="Go.", ai="max_retries = 0", own="", **options):
        model.configure(project, api_type, ai)
        if own:
            project.config(f"[ai.providers.mock]\n{own}\n")
        project.skill("a", f"---\nmode: agent\n{head}\n---\n{body}\n")
        return taskp.execute(taskp.Request(skill="a", options=options), project.workspace())

    return run
