import os
import random
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp.process import Cancel
from taskp.testing import call
from taskp.tools import ToolContext
from taskp_tools.patterns import escape, matches_path
from taskp_tools.walk import walk


@pytest.fixture
def tree(project):
    project.write(".gitignore", b"\xef\xbb\xbf*.log\r\nbuild/\r\n")
    project.write("src/.gitignore", "!keep.log\n")
    project.write("logo.png", b"\0needle")
    names = "a.py src/b.ts src/c/d.py src/keep.log src/x.log build/e.py .git/f .ci/g.py"
    for name in names.split():
        project.write(name, b"hay\r\nneedle\r\n")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", "a.py"),
        ("**/*.py", "a.py .ci/g.py src/c/d.py"),
        ("./src/**/*.{ts,py}", "src/b.ts src/c/d.py"),
        ("{src,src/c}/**/*.py", "src/c/d.py"),
        ("src/*.log", "src/keep.log"),
        ("build/*.py", "build/e.py"),
        ("*.png", "logo.png"),
    ],
)
def test_glob_finds_what_is_not_ignored(use, tree, pattern, found):
    assert use(call("glob", pattern=pattern)).split("\n") == found.split()


def test_glob_leaves_out_binaries_that_were_not_asked_for(use, tree):
    assert use(call("glob", pattern="*")).startswith(".gitignore\na.py\n[Binary files left out: 1.")


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({}, "a.py .ci/g.py src/b.ts src/keep.log src/c/d.py"),
        ({"path": "src", "include": "*.{py,log}"}, "src/keep.log src/c/d.py"),
        ({"include": "src/*.ts"}, "src/b.ts"),
        ({"path": "src/x.log"}, "src/x.log"),
    ],
)
def test_grep_skips_what_is_ignored_or_binary(use, tree, arguments, found):
    result = use(call("grep", pattern="(?i)^NEEDLE$", **arguments))
    assert result.split("\n") == [f"{name}:2:needle" for name in found.split()]


def test_grep_goes_line_by_line_through_a_large_file(use, project):
    project.write("big", "hay\n" * 300_000 + "x" * 9000 + "needle" + "y" * 9000 + "\nend")
    long, last, across = use(
        *(call("grep", pattern=p, path="big") for p in ("needle", r"\Aend", r"y\s+end"))
    )
    assert long == f"big:300001:[...]{'x' * 100}needle{'y' * 294}[...]"
    assert (last, across) == ("big:300002:end", "[no matches]")


def test_grep_says_when_there_is_more(use, project):
    project.write("many", "needle\n" * 600)
    *found, note = use(call("grep", pattern="needle")).split("\n")
    assert len(found) == 500 and note.startswith("[Cut after 500 results.")


def test_a_faulty_or_endless_pattern_is_an_error(use, project):
    project.write("f", "a" * 200 + "!")
    faulty, endless = use(call("grep", pattern="f("), call("grep", pattern="^(a|aa)+$"))
    assert "invalid regular expression" in faulty and "takes too long on f" in endless


def test_grep_cannot_feel_out_a_password(use, project):
    project.write("f", "key=hunter2!")
    declare = [{"name": "token", "type": "password"}]
    found = use(call("grep", pattern="key=h"), declare=declare, inputs={"token": "hunter2!"})
    assert found == "[no matches]"


@given(st.text(r"ab*?[]{},\!^-.", min_size=1).filter(lambda name: name != "."))
def test_an_escaped_name_matches_only_itself(name):
    assert matches_path(f"x/{escape(name)}", f"x/{name}")
    assert not matches_path(f"x/{escape(name)}", f"x/{name}a")


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
def test_ignore_rules_agree_with_git(project):
    chance = random.Random(1)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
    for folder in folders:
        for name in ("x.c", "y.o", "ab", "#c", "d ", "[e]"):
            project.write(folder + name, "")
    pieces = ["a", "b", "*", "**", "*.c", "y.?", "[ab]", "[^a]*", "a*", r"\#c", r"d\ ", r"\[e]"]

    def rule():
        middle = "/".join(chance.choices(pieces, k=chance.choice([1, 1, 2, 3])))
        return chance.choice(["", "", "!", "/", "!/", "#"]) + middle + chance.choice(["", "/", " "])

    def git(*words):
        env = project.env | {"GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(["git", *words], cwd=project.root, env=env, text=True)

    git("init", "-q")
    context = ToolContext(project.workspace(), Cancel())
    for _ in range(int(os.environ.get("TASKP_TEST_EXAMPLES", "100"))):
        places = (".gitignore", "a/.gitignore", ".git/info/exclude")
        rules = {place: "\n".join(rule() for _ in range(chance.randint(0, 4))) for place in places}
        for place, text in rules.items():
            project.write(place, text)
        expected = set(git("ls-files", "-zo", "--exclude-standard").split("\0")) - {""}
        assert {name for name, _ in walk(context, ".", project.root, ["**"])} == expected, rules
        if below := {name for name in expected if name.startswith("a/b/")}:
            found = walk(context, "a/b", project.root / "a/b", ["**"])
            assert {name for name, _ in found} == below, rules


def test_with_no_repository_the_projects_gitignore_counts_below_it(use, project):
    for name, text in {".gitignore": "*.log", "src/a.log": "", "src/a.py": ""}.items():
        project.write(name, text)
    assert use(call("glob", pattern="src/*")) == "src/a.py"


@pytest.mark.skipif(not shutil.which("git"), reason="git names these files")
@pytest.mark.parametrize("own", [".config/git/ignore", "my ignores"])
def test_the_users_excludes_count_and_a_work_tree_shares_its_repositorys(use, project, own):
    main = project.write(project.home / "main/.keep", "").parent
    project.write(project.home / own, "*.bak\n")
    setup = "git init -q; git -c user.name=A -c user.email=a@b commit -qm a --allow-empty"
    setup += f"; git worktree add -q {project.root}; echo '*.tmp' > .git/info/exclude"
    setup += f"; git config --global core.excludesFile '~/{own}'" * (" " in own)
    subprocess.run(["sh", "-ec", setup], cwd=main, env=project.env, check=True)
    for name in ("a/x.bak", "a/x.tmp", "a/x.py"):
        project.write(name, "")
    assert use(call("glob", pattern="**/x.*"), call("glob", pattern="a/*")) == ["a/x.py"] * 2
