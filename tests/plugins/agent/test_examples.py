"""The example skills of this repository that call a model."""

import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / ".taskp/skills"


@pytest.fixture
def git(project):
    for name in ("review", "standup", "ask-image"):
        shutil.copytree(EXAMPLES / name, project.home / ".taskp/skills" / name)

    def git(*words):
        subprocess.run(["git", *words], cwd=project.root, env=project.env, check=True)

    git("init", "-q")
    git("config", "user.name", "Me")
    git("config", "user.email", "me+work@example.com")
    return git


def test_review_reads_the_staged_diff(project, model, git):
    assert "Nothing is staged" in project.run("run", "review").err
    project.write("a.py", "staged = 1\n")
    git("add", "a.py")
    model.script("Fine.")
    assert project.run("run", "review", "--set", "focus=races").out == "Fine.\n"
    assert "+staged = 1" in model.requests[0].prompt
    assert "closely at this: races" in model.requests[0].prompt


def test_standup_reads_my_commits_only(project, model, git):
    git("commit", "-q", "--allow-empty", "-m", "Mend the parser")
    git("commit", "-q", "--allow-empty", "-m", "Their work", "--author", "They <they@example.com>")
    model.script("A note.")
    assert project.run("run", "standup").out == "A note.\n"
    assert "Mend the parser" in model.requests[0].prompt
    assert "Their work" not in model.requests[0].prompt


def test_ask_image_sends_the_image(project, model, git):
    project.write("a shot.png", b"\x89PNG\r\n\x1a\n" + bytes(30))
    model.script("A cat.")
    assert project.run("run", "ask-image", "--set", "image=a shot.png").out == "A cat.\n"
    picture = model.requests[0].messages[1]["content"][-1]
    assert picture["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
