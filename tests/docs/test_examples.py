"""The code in the manual works as it is printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from taskp_sandbox.api import find_backend

CHECKOUT = Path(__file__).parents[2]
RECIPES = sorted(Path(__file__).with_name("recipes").glob("*.yaml"))


def all_fences(page):
    """Each fence's language and code, with the paragraph before it."""
    before = ""
    for token in MarkdownIt().parse((CHECKOUT / page).read_text()):
        if token.type == "fence":
            yield token.info, before, token.content
        before = token.content or before


def fences(page, language):
    return [rest for info, *rest in all_fences(f"docs/{page}") if info == language]


def skill_test(project):
    """The command, with the flag that a machine without a sandbox needs."""
    return "skill test" if find_backend(project.workspace()) else "skill test --no-sandbox"


def named_file(paragraph):
    return re.search(r"`(\S+)`:$", paragraph)[1]


def bash(script, cwd, env):
    """What a terminal would show."""
    script = f"exec 2>&1 </dev/null\n{script}"
    return subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True)


def replay(session, cwd, env):
    """Run a console session. In its output, `...` is any text, and times and IDs may differ."""

    def steady(text):
        return re.sub(r"tskp_\w+|\(\d[\d. mins]*\)", "*", text)

    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        pattern = ".*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n|\.\.\.", steady(shown))))
        printed = bash(command, cwd, env).stdout
        assert re.fullmatch(pattern, steady(printed), re.S), f"$ {command}\n{printed}"


def python(*words, cwd, env):
    ended = subprocess.run(
        [sys.executable, *words], cwd=cwd, env=env, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_the_plugin_guide_leads_to_a_plugin_that_passes_its_tests(project, tmp_path):
    ((_, commands),) = fences("plugins.md", "sh")
    init, *rest = commands.splitlines()
    told = project.run(*init.split()[1:]).err
    assert re.sub(r"install \S+", "install TASKP", told).split()[3:] == " ".join(rest).split()
    folder, site = project.root / "taskp-acme", tmp_path / "installed"
    for before, code in fences("plugins.md", "python"):
        with open(folder / named_file(before), "a") as file:
            file.write(code)
    python("-m", "pip", "install", "--target", site, ".", cwd=folder, env=None)
    env = project.env | {"PYTHONPATH": f"{site}{os.pathsep}{project.env['PYTHONPATH']}"}
    assert " 4 passed " in python("-m", "pytest", cwd=folder, env=env)

    project.run("init", "deploy")
    project.config('[acme]\nfrozen = ["deploy"]')
    ((_, session),) = fences("plugins.md", "console")
    replay(session, project.root, env)


def test_the_tutorial_prints_what_it_shows(project):
    shop = project.root / "shop"
    for language, before, code in all_fences("docs/tutorial.md"):
        if language == "sh":
            assert bash(code, project.root, project.env).returncode == 0
        elif language == "console":
            replay(code.replace("skill test", skill_test(project)), shop, project.env)
        else:
            path = shop / named_file(before)
            project.write(path, ((path.read_text() if "Append" in before else "") + code).encode())


def write_recipes(project):
    for before, code in fences("recipes.md", "markdown"):
        project.write(named_file(before), code)


def test_the_recipes_pass_their_tests(project):
    write_recipes(project)
    for tests in RECIPES:
        project.write(f".taskp/skills/{tests.stem}/tests/cases.yaml", tests.read_bytes())
    assert project.run("check").err == f"{len(RECIPES)} skills, 0 errors, 0 warnings\n"
    outcome = project.run(*skill_test(project).split())
    assert outcome.code == 0, outcome.out + outcome.err


def test_a_resumed_rollout_continues_at_the_host_that_failed(project):
    write_recipes(project)
    ssh = 'echo "$2 $4" >>calls; [ "$2 $4" != "web3 install" ] || [ -e repaired ]'
    for name, script in {"ssh": ssh, "curl": "true"}.items():
        project.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    project.env["PATH"] = f"{project.root / 'bin'}:{project.env['PATH']}"
    assert project.run("rollout", "all", "--version", "2.0.0", "--yes", "--no-undo").code == 1
    calls = project.write("calls", "")
    project.write("repaired", "")
    assert project.run("resume", "--yes").code == 0
    assert calls.read_text() == "web3 install\nweb3 enable\n"


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\((docs/\S+?\.md)\)", (CHECKOUT / "README.md").read_text()))
    assert linked == {str(page.relative_to(CHECKOUT)) for page in CHECKOUT.glob("docs/**/*.md")}


@pytest.mark.parametrize("page", ["README.md", "docs/skills.md"])
def test_the_skills_on_a_page_pass_the_check(project, page):
    skills = [code for _, _, code in all_fences(page) if code.startswith("---\n")]
    for number, code in enumerate(skills):
        project.skill(re.search(r"\nname: (\w+)|\Z", code)[1] or f"s{number}", code)
    assert skills and project.run("check").err.endswith(" 0 errors, 0 warnings\n")


def test_the_examples_of_the_python_api_run(project):
    project.run("init", "hello")
    plain, chatty = (
        python("-c", code, cwd=project.root, env=project.env)
        for _, code in fences("python.md", "python")
    )
    assert plain.startswith("Hello, Python!\n")
    assert re.match(r"now: .+\nHello, a front end!\n", chatty)
