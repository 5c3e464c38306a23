"""Arguments and inline commands. Each prompt is the one that Claude Code 2.1 sends."""

import pytest

NAMED = "arguments: [file, x, line]"


@pytest.mark.parametrize(
    ("body", "arguments", "prompt"),
    [
        ("$0|$1|$2|$ARGUMENTS[1]|$ARGUMENTS[9]", 'a "b c"', "a|b c|$2|b c|$ARGUMENTS[9]"),
        ("$0 $1.50 $1x $01 $10 ${1} $1. $1,", "a b", "a $1.50 $1x $01 $10 ${1} b. b,"),
        (r"$0 \$1 \\$1 \$ARGUMENTS \$file \$HOME", "a b", r"a $1 \\b $ARGUMENTS $file \$HOME"),
        ("$file|$line|$files|${file}|$file[0]|$file-x", "a", "a||$files|${file}|$file[0]|a-x"),
        ("${ARGUMENTS} $ARGUMENTSX", "a  b", "${ARGUMENTS} a  bX"),
        ("$0|$1|$2", "it's $0 a;b", "it's|$0|a;b"),
        (r"costs $1, or \$5 [$ARGUMENTS]", None, "costs $1, or $5 []"),
        ("costs $5", "a", "costs $5\n\nARGUMENTS: a"),
        ("""!`echo "$0 and $1"` !`echo p q | awk '{print \\$1}'`""", "a b", "a and b p"),
        ("[ !`printf '  x  \\n\\n'` ] (!`echo no`)", None, "[   x ] (!`echo no`)"),
        ("!`echo a | grep b`", None, "(Bash completed with no output)"),
    ],
)
def test_placeholders(skill, run, model, body, arguments, prompt):
    skill(NAMED, body)
    assert run(*filter(None, [arguments]), yes=True).ok
    assert model.requests[0].prompt == prompt


def test_only_variables_in_braces_are_filled(project, skill, run, model):
    skill(body="${CLAUDE_PROJECT_DIR} $CLAUDE_PROJECT_DIR ${CLAUDE_PLUGIN_ROOT}")
    assert run().ok
    assert model.requests[0].prompt == f"{project.root} $CLAUDE_PROJECT_DIR ${{CLAUDE_PLUGIN_ROOT}}"


@pytest.mark.parametrize(
    "body",
    [
        "```markdown\nDiff: !`touch M`\n```",
        "1. So:\n\n   ~~~\n   !`touch M`\n   ~~~",
        "````md\n```!\ntouch M\n```\n````",
        "<!--\n\n!`touch M`\n\n-->",
        "Text <!-- !`touch M` --> goes on",
    ],
)
def test_a_command_in_an_example_or_comment_is_text(project, skill, run, model, body):
    skill(body=f"{body}\n\n!`echo real`")
    assert run(yes=True).ok
    assert model.requests[0].prompt == f"{body}\n\nreal" and not (project.root / "M").exists()


def test_a_numbered_argument_is_never_code(project, skill, run, model):
    skill(body="!`echo $0`")
    assert run("$(touch M)", "x", yes=True).ok
    assert model.requests[0].prompt == "$(touch M)" and not (project.root / "M").exists()
