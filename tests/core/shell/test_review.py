import pytest

from taskp.errors import Place
from taskp.shell import review

START = Place("SKILL.md", 10)


@pytest.mark.parametrize(
    ("text", "fields", "words"),
    [
        ("eval echo ¤", {}, "is used in eval"),
        ("echo $((¤))", {}, "is used in arithmetic"),
        ("n=¤; echo $((n + 1))", {}, "reaches arithmetic through $n"),
        ('c="echo ¤"; eval "$c"', {}, "reaches eval through $c"),
        ("python3.11 -c \"print('¤')\"", {}, "code that python runs"),
        ("python - <<EOF\nprint('¤')\nEOF", {}, "code that python runs"),
        ("node -e 'f(¤)'", {}, "code that node runs"),
        ("perl -pi -e 's/a/¤/' file", {}, "code that perl runs"),
        ("awk -F, '/¤/' file", {}, "code that awk runs"),
        ("sed -i 's/a/¤/' file", {}, "code that sed runs"),
        ("jq -r --arg a b '.¤'", {}, "code that jq runs"),
        ("sudo -u postgres psql db -c \"select '¤'\"", {}, "code that psql runs"),
        ("echo \"select '¤'\" | mysql db", {}, "code that mysql runs"),
        ("sqlite3 db \"select '¤'\"", {}, "code that sqlite runs"),
        ("ssh -o ProxyCommand=¤ host", {}, "the options of ssh"),
        ('printf "Hello ¤"', {}, "code that printf runs"),
        ("¤", {"binding": "raw"}, "runs its value as code"),
        ("echo ¤", {"binding": "quote"}, "no second shell"),
        ("sh -c \"echo '¤'\"", {"binding": "quote"}, "is used in sh -c"),
        ("curl -H 'Token: ¤' url", {"secret": True}, "other users can see"),
        ("ls | head -1", {}, "status 141"),
        ("ls | grep -iq a", {}, "status 141"),
        ("echo '$TASKP_INPUT_A'", {}, "single quotes"),
        ("if true; then echo ¤", {}, "syntax error"),
        ("cat <<EOF\n¤\n  EOF", {}, "here-document"),
    ],
)
@pytest.mark.usefixtures("modern_bash")
def test_a_hazard_gets_one_warning_with_a_hint(shell, text, fields, words):
    (problem,) = review(shell.parts(text, "", **fields), START)
    assert words in problem.message
    assert problem.severity == "warning"
    assert problem.hint


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("git commit -m ¤ && echo '¤' \"$TASKP_INPUT_A\"", {}),
        ("python -c 'import sys' ¤; python script.py <<<¤", {}),
        ("jq --arg a ¤ '.[$a]' ¤; awk -v a=¤ 1 ¤; sed -e p ¤; sqlite3 ¤ .tables", {}),
        ("ssh host ls ¤", {"binding": "quote"}),
        ("ssh -n ¤ uptime; h=¤; ssh deploy@$h uptime", {}),
        ('c="ls ¤"; eval "$c"', {"binding": "quote"}),
        ("printf %s ¤ | login; A=¤ login; f() { :; }; f ¤; [[ ¤ ]]", {"secret": True}),
        ("head -1 file; grep -q a file; ls | grep a", {}),
        ("set +o pipefail; ls | head -1", {}),
        ("trap 'cat \"$TASKP_OUTPUT_FILE\"' EXIT", {}),
        ("shopt -s extglob\nls !(a|b)", {}),
    ],
)
def test_a_sound_script_gets_no_warning(shell, text, fields):
    assert review(shell.parts(text, "", **fields), START) == []


def test_warnings_name_their_lines():
    text = "true\nls |\n  head\necho 'a\n$TASKP_X'\nfi\n"
    assert [problem.place.line for problem in review([text], START)] == [12, 14, 15]


def test_a_review_runs_nothing(tmp_path):
    review([f"touch {tmp_path}/M; echo $(touch {tmp_path}/M)"], START)
    assert list(tmp_path.iterdir()) == []
