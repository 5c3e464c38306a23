import pytest

from taskp_sandbox import landlock
from taskp_sandbox.api import find_backend


def test_on_a_kernel_with_the_first_landlock_truncation_is_still_blocked(
    agent, project, outside, monkeypatch
):
    project.env["TASKP_SANDBOX_BACKEND"] = "landlock"
    if not find_backend(project.workspace()):
        pytest.skip("Landlock does not work here")
    real, version = landlock._call, (landlock._CREATE_RULESET, None, 0, landlock._ASK_VERSION)
    monkeypatch.setattr(
        landlock, "_call", lambda f, *given: 1 if given == version else real(f, *given)
    )
    attempts = f"os.truncate('{outside}', 0)", f"os.open('{outside}', os.O_TRUNC)"
    *blocked, own = agent(
        *(f'python -IS -c "import os; {each}"' for each in attempts), "echo a >f; cat f"
    )
    assert all("Error" in result for result in blocked) and own == "a\n"
    assert outside.read_text() == "private\n"
