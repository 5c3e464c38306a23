"""`taskp init --plugin`, and `taskp plugins --check` for its author."""

import os
import subprocess
import sys

import pytest


def test_a_new_plugin_installs_alone_and_passes_its_own_tests(project, tmp_path):
    outcome = project.run("init", "--plugin", "Taskp-Acme-Desk")
    assert outcome.out == "taskp-acme-desk\n" and "pip install taskp" not in outcome.err
    folder, site = project.root / "taskp-acme-desk", tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--target", site, folder]
    subprocess.run(pip, check=True)
    assert sorted(os.listdir(site)) == ["taskp_acme_desk", "taskp_acme_desk-0.1.0.dist-info"]
    env = project.env | {"PYTHONPATH": f"{site}{os.pathsep}{project.env['PYTHONPATH']}"}
    pytest_ = [sys.executable, "-m", "pytest"]
    tested = subprocess.run(pytest_, cwd=folder, env=env, capture_output=True, text=True)
    assert " 3 passed " in tested.stdout, tested.stdout


@pytest.mark.parametrize("name", ["../x", "a b", "1st", "é", "a.b", "a-", "a" * 41, "tools"])
def test_a_name_that_would_not_install_is_refused(project, name):
    assert project.run("init", "--plugin", name).code == 1
    assert not list(project.root.iterdir())


def test_an_existing_folder_is_left_alone(project):
    readme = project.write("taskp-acme/README.md", "mine")
    assert "exists already" in project.run("init", "--plugin", "acme").err
    assert readme.read_text() == "mine"


HEAD = "from taskp import *\n"
OFFER = "@hookimpl\ndef taskp_{}():\n    yield {}\n"


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("", "plugin_acme implements no hook"),
        ("@hookimpl\ndef tools(): pass", 'starts with taskp_; did you mean "taskp_tools"?'),
        ("def taskp_tool(): pass", "taskp_tool lacks the @hookimpl decorator"),
        ("@hookimpl\ndef taskp_observe(evnt): pass", "evnt"),
        ("@hookimpl(optionalhook=True)\ndef taskp_agent_context(rnu): pass", "rnu"),
        (
            "@hookimpl(optionalhook=True)\ndef taskp_agent_contxt(): pass",
            'did you mean "taskp_agent_context"?',
        ),
        (OFFER.format("tools", "Tool(name='t', function=lambda *a: 1)"), "cannot be described"),
        (
            OFFER.format("tools", "Tool(name='t', function=lazy('plugin_acme:gone'))"),
            "cannot load plugin_acme:gone",
        ),
        (OFFER.format("syntaxes", "Syntax(name='jinja', compile=id, render=id)"), "both offer"),
        (OFFER.format("commands", "Command(name='c', help='', command=id)"), "not a click command"),
        (OFFER.format("settings", "SkillKey(name='k', type=Workspace)"), "frontmatter key k: "),
    ],
)
def test_check_names_the_fault_and_its_plugin(project, source, fault):
    project.plugin("acme", HEAD + source)
    outcome = project.run("plugins", "--check", "--json")
    entries = {entry["name"]: entry for entry in outcome.json}
    assert outcome.code == 4 and fault in "".join(entries["acme"]["errors"])
    assert entries["agent"]["state"] == "active"


def test_check_accepts_hooks_of_other_plugins_present_or_not(project):
    project.plugin(
        "acme",
        """
        from taskp import hookimpl, hookspec

        class Hooks:
            @hookspec
            def taskp_acme_teams(self): ...

        @hookimpl
        def taskp_hookspecs():
            yield Hooks

        @hookimpl
        def taskp_acme_teams():
            yield "platform"

        @hookimpl(optionalhook=True)
        def taskp_pager_rotas(): ...
        """,
    )
    outcome = project.run("plugins", "--check")
    assert outcome.code == 0, outcome.err
