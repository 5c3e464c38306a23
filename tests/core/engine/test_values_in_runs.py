"""A run follows values from one script to the next, whichever way it is started."""

import pytest

import taskp

PAYLOAD = "a[$(touch M)]"


@pytest.mark.parametrize(
    ("front", "scripts"),
    [
        ("", ["n={{x}}", "echo $((n))"]),
        ("", ["f() { echo echo {{x}}; }", "f | sh"]),
        ("hooks: {before: 'n={{x}}'}", ["echo $((n))"]),
        ("hooks: {after: 'eval \"echo $c\"'}", ["c={{x}}"]),
        ("env: {WHO: 'hi {{x}}'}", ['sh -c "echo $WHO"']),
    ],
)
def test_a_known_value_is_refused_before_any_step(project, front, scripts):
    steps = "".join(f"```bash\n{script}\n```\n" for script in ["touch began", *scripts])
    project.skill("s", f"---\ndescription: d\ninputs: [{{name: x}}]\n{front}\n---\n{steps}")
    with pytest.raises(taskp.TaskpError, match="is refused"):
        taskp.run("s", {"x": PAYLOAD}, cwd=project.root, env=project.env)
    assert not (project.root / "began").exists()
    assert taskp.run("s", {"x": "2"}, cwd=project.root, env=project.env).ok


def test_a_capture_is_followed_also_across_a_resume(project):
    scripts = ["n={{v}}", "test -e ok", "echo $((n))"]
    steps = "".join(f"```bash\n{script}\n```\n" for script in scripts)
    project.skill("s", f"```bash capture=v\necho '{PAYLOAD}'\n```\n{steps}")
    assert "test -e ok" in project.run("s").err
    project.write("ok", "")
    assert "reaches arithmetic through $n" in project.run("resume").err
    assert "reaches arithmetic through $n" in project.run("s").err
    assert not (project.root / "M").exists()
