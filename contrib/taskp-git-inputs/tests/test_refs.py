"""Which names count, and that finding them runs nothing."""

import os
import shutil

import pytest


def pick(project, keys, **where):
    project.skill(
        "pick", f"---\ninputs: [{{name: x, {keys}}}]\n---\n```bash\necho {{{{x}}}}\n```", **where
    )


def test_the_plugin_has_no_fault(project):
    assert project.run("plugins", "--check").code == 0


def test_a_wrong_name_is_refused_with_the_nearest(project, git):
    outcome = project.run("ship", "--branch", "feature/logn", "--tag", "v1.9")
    assert outcome.code == 1 and 'did you mean "feature/login"' in outcome.err


def test_a_branch_and_a_tag_may_share_a_name(project, git):
    git("tag", "dev")
    assert project.run("ship", "--branch", "dev", "--tag", "dev").out == "ship dev at dev\n"


def test_options_narrow_and_widen_the_names(project, git, complete):
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    pick(project, "type: git-branch, options: {remote: true, pattern: '*/*'}")
    assert complete("taskp pick --x ") == ["feature/login", "origin/main"]
    assert project.run("pick", "--x", "main").code == 1


def test_a_misspelt_option_is_a_problem_of_the_skill(project, git):
    pick(project, "type: git-tag, options: {patern: 'v*'}")
    outcome = project.run("check")
    assert outcome.code == 3 and 'did you mean "pattern"?' in outcome.out + outcome.err


def test_the_skills_own_choices_must_exist_too(project, git):
    pick(project, "type: git-branch, choices: [main, release]")
    assert [project.run("pick", "--x", x).code for x in ("main", "release", "dev")] == [0, 1, 1]


def test_outside_a_repository_the_reason_is_given(project, complete):
    project.env["GIT_CEILING_DIRECTORIES"] = str(project.root.parent)
    pick(project, "type: git-branch, default: main")
    assert "cannot be looked up: not a git repository" in project.run("pick").err
    assert complete("taskp pick --x ") == []
    assert project.run("check").code == 0


def test_a_name_is_never_code_or_an_option(project, git):
    git("branch", "$(id>ran)")
    git("update-ref", "refs/heads/--force", "HEAD")
    pick(project, "type: git-branch")
    assert project.run("pick", "--x", "$(id>ran)").out == "$(id>ran)\n"
    assert project.run("pick", "--set", "x=--force").code == 1
    assert not (project.root / "ran").exists()


def test_a_git_among_the_files_is_not_run(project, git, complete):
    project.write("git", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    path = os.pathsep.join([".", "", project.env["PATH"]])
    assert complete("taskp ship --branch m", env={"PATH": path}) == ["main"]
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("where", [".", "embedded"])
def test_no_command_in_the_repositorys_config_is_run(project, git, complete, where):
    mark = project.root / "ran"
    for key, value in {
        "core.repositoryFormatVersion": "1",
        "extensions.partialClone": "origin",
        "remote.origin.url": str(project.root),
        "remote.origin.uploadPack": f"touch {mark}; false",
        "core.fsmonitor": f"touch {mark}",
        "pager.for-each-ref": f"touch {mark}",
    }.items():
        git("config", key, value)
    project.write(".git/refs/heads/missing", "1" * 40 + "\n")
    shutil.copytree(project.root / ".git", project.root / "embedded")
    complete("taskp ship --branch ", cwd=project.root / where)
    project.run("ship", "--branch", "main", "--tag", "v1.9", "--dry-run", cwd=project.root / where)
    assert not mark.exists()
