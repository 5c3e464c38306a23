import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp import TaskpError
from taskp_toolkit.arguments import argument_uses

AWKWARD = ["b  c", "it's", "$(touch M)", "*", "", "a\nb", "; touch M"]


@pytest.mark.parametrize("command", ["words", "words \n\n", 'words "$@"', ["words"]])
def test_arguments_arrive_as_they_were_typed(kit, command):
    kit.cmd(command)
    assert kit.run("app", arguments=AWKWARD).output == "".join(f"[{w}]" for w in AWKWARD) + "\n"
    assert not (kit.project.root / "M").exists()


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("words a && words b", "[a]\n[b][x][y]\n"),
        ("words $2 && words end", "[y]\n[end]\n"),
        ('words "${1:-none}" $#', "[x][2]\n"),
        ("words '$1'", "[$1][x][y]\n"),
        ("words \"$(echo p q | awk '{print $2}')\"", "[q][x][y]\n"),
        ("# don't mind $1\nwords", "[x][y]\n"),
        ("for each; do words $each; done", "[x]\n[y]\n"),
        ("cat <<END\nit's $1\nEND", "it's x\n"),
    ],
)
def test_arguments_are_appended_only_if_the_text_does_not_use_them(kit, command, output):
    kit.cmd(command)
    assert kit.run("app", arguments=["x", "y"]).output == output


@pytest.mark.parametrize(
    "command", ["words;", "(words)", "words # note", "if true; then words; fi", "words &"]
)
def test_arguments_that_would_run_or_be_lost_are_refused(kit, command):
    kit.cmd(command)
    with pytest.raises(TaskpError, match="app takes no arguments"):
        kit.run("app", arguments=["touch", "M"])
    assert kit.run("app").ok


@pytest.mark.parametrize(
    "command", ["echo $(( ${1:-0} * 2 ))", 'sh -c "echo ${1}"', 'eval "echo $*"']
)
def test_an_argument_is_refused_where_bash_would_run_it(kit, command):
    kit.cmd(command)
    with pytest.raises(TaskpError, match="is refused"):
        kit.run("app", arguments=["a[$(touch M)]"])
    assert kit.run("app", arguments=["4"]).output in ("4\n", "8\n")


def test_every_flag_passes_through_but_a_leading_help_or_dry_run(project, kit):
    kit.cmd("touch ran; words")
    assert project.run("app", "--help").out.startswith("app\n\nUsage:")
    assert "touch ran; words -l 'a b'" in project.run("app", "--dry-run", "-l", "a b").out
    assert not (project.root / "ran").exists()
    flags = ["-h", "--json", "-v", "--force", "--help", "--", "--dry-run"]
    assert project.run("app", *flags) == (0, "".join(f"[{f}]" for f in flags) + "\n", "")


def test_stdin_and_the_exit_code_are_the_commands(project, kit):
    kit.cmd("false | cat; cat; exit 42")
    assert project.run("app", stdin="hi")[:2] == (42, "hi")


def test_a_list_has_no_shell(kit):
    kit.cmd(["words", "$HOME", "*", "&&", 1.10])
    assert kit.run("app").output == "[$HOME][*][&&][1.1]\n"


PIECES = ["$1", "${1}", "'$1'", '"$1"', r"\$1", "\"'$1'\"", "'\"$1\"'", r"$'\'$1'", "a#$1"]
NESTED = st.recursive(
    st.sampled_from([*PIECES, "a", '"a"', r"\'", r'"\""']),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("".join),
        inner.map('"$(echo {})"'.format),
        inner.map("$(echo {})".format),
    ),
    max_leaves=4,
)


@given(NESTED)
def test_a_use_is_found_exactly_when_bash_expands_one(word):
    ran = subprocess.run(
        ["bash", "-c", f"echo {word}", "-", "USED"], capture_output=True, text=True
    )
    assert len(argument_uses(f"echo {word}")) == ran.stdout.count("USED")


@pytest.mark.parametrize("command", [["sh", "-c"], ["bash", "-c", 'eval echo "$1"', "bash"]])
def test_a_list_does_not_hand_a_shell_its_arguments_as_code(kit, command):
    kit.cmd(command)
    with pytest.raises(TaskpError, match="is refused"):
        kit.run("app", arguments=["$(touch M)"])
    assert not (kit.project.root / "M").exists()
    assert kit.run("app", arguments=["true"]).status == "success"
