"""The code in the manual works as it is printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]


def fences(page, language):
    """Each fence's code, with the paragraph before it."""
    before = ""
    for token in MarkdownIt().parse((CHECKOUT / "docs" / page).read_text()):
        if token.type == "fence" and token.info == language:
            yield before, token.content
        before = token.content or before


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
        with open(folder / re.search(r"`(\S+)`:$", before)[1], "a") as file:
            file.write(code)
    python("-m", "pip", "install", "--target", site, ".", cwd=folder, env=None)
    env = project.env | {"PYTHONPATH": f"{site}{os.pathsep}{project.env['PYTHONPATH']}"}
    assert " 4 passed " in python("-m", "pytest", cwd=folder, env=env)


def test_the_examples_of_the_python_api_run(project):
    project.run("init", "hello")
    plain, chatty = (
        python("-c", code, cwd=project.root, env=project.env)
        for _, code in fences("python.md", "python")
    )
    assert plain.startswith("Hello, Python!\n")
    assert re.match(r"now: .+\nHello, a front end!\n", chatty)
