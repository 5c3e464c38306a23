"""`taskp init` and `taskp setup`."""

import json
import re
import tomllib

import jsonschema
import pytest


@pytest.mark.parametrize(
    ("words", "ref"),
    [(["hi"], "hi"), (["null", "-g"], "null"), (["notes", "-a", "add, list"], "notes:list")],
)
def test_a_new_skill_runs_and_has_no_problem(project, words, ref):
    assert project.run("init", *words).code == 0
    assert project.run("run", ref).out == "Hello, world!\n"
    assert project.run("check", "--json").json == []


def test_a_new_agent_skill_has_no_problem(project):
    project.run("init", "ask", "--mode", "agent")
    assert project.run("check", "--json").json == []
    assert project.run("show", "ask", "--json").json["mode"] == "agent"


@pytest.mark.parametrize("name", ["../x", "a/b", "a:b", ".", "a b"])
def test_init_refuses_what_is_no_name(project, name):
    assert project.run("init", name).code == 1
    assert not list(project.root.iterdir())


def test_init_never_overwrites_even_an_invalid_skill(project):
    path = project.skill("s", "---\n[broken")
    assert project.run("init", "s").code == 1
    assert path.read_text() == "---\n[broken"


def test_setup_keeps_what_is_there(project):
    taplo = project.write(".taplo.toml", "[formatting]\nindent_tables = true")
    config = project.config("isolate = true\n")
    project.run("setup")
    project.run("setup")
    rules = tomllib.loads(taplo.read_text())
    assert rules["formatting"] == {"indent_tables": True} and len(rules["rule"]) == 1
    assert config.read_text() == "isolate = true\n"
    assert (project.root / ".taskp/skills").is_dir()


def test_setup_with_force_replaces_a_broken_config_and_keeps_a_copy(project):
    config = project.config("[broken")
    assert project.run("setup", "--force").code == 0
    assert config.with_suffix(".toml.bak").read_text() == "[broken"
    assert project.run("list").code == 0


def test_every_example_in_the_new_config_is_valid_once_uncommented(project):
    project.run("setup", "--global")
    config = project.home / ".taskp/config.toml"
    text = re.sub(r"(?m)^#( (?!Remove)|$)", "", config.read_text())
    config.write_text(text)
    schema = json.loads(config.with_name("config.schema.json").read_text())
    jsonschema.validate(tomllib.loads(text), schema)
    assert project.workspace().config["cli.command_timeout_ms"] == 600000
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cli": {"command_timeout": 1}}, schema)
