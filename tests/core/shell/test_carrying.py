"""Variables and functions from one script to the next, and failures on any version of bash.

These run on the first bash on PATH. Put 3.2 or 4.4 there to try those.
"""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskp.shell import Variable, bind
from taskp.shell.legacy import with_modern_errexit


def after(shell, *scripts, **options):
    """What the last script prints, with the state that the others left."""
    state = {}
    for script in scripts:
        env = {n: v.value for n, v in state.items() if v.exported and v.kind == "text"}
        env |= options.get("env", {})
        ran = shell.run(script, env=env, state=list(state.values()), keep_exports=True)
        assert (ran.code, ran.err) == (0, "")
        stored = json.loads(json.dumps([change.to_json() for change in ran.changes]))
        state |= {each["name"]: Variable.from_json(each) for each in stored}
    return ran.out


@pytest.mark.parametrize(
    ("scripts", "output"),
    [
        (["IP=10.0.0.2", "echo via $IP; env | grep -c ^IP= || :"], "via 10.0.0.2\n0"),
        (["a=(1 '2 3'); a[7]=", "a+=(x)", 'echo "${!a[*]}" "${a[1]}" ${a[8]}'], "0 1 7 8 2 3 x"),
        (["declare -i n=3", "n+=1", "echo $n"], "4"),
        (["n=3", "((n++))", "let n++", "echo $((n))"], "5"),
        (
            ["read -r a b <<<'1 2'", "printf -v c 3", "for d in 4; do :; done", "echo $a$b$c$d"],
            "1234",
        ),
        (["read <<<hi", "echo $REPLY"], "hi"),
        (["a=1", "unset a", "echo ${a-none}"], "none"),
        (["a=1", "export a", "env | grep ^a="], "a=1"),
        (["export a=1", "export -n a", "echo $a; env | grep -c ^a= || :"], "1\n0"),
        (["readonly a=1", "readonly a=2", "echo $a"], "2"),
        (["k=x; declare v_$k=1", "n=v_$k; echo ${!n}"], "1"),
        (["a=5; b=a", "echo $((b + 1))"], "6"),
        (["echo 'q=1; _p=2; g() { echo $q$_p; }' >lib", ". ./lib", "g"], "12"),
        (["f() { echo $v; }", "g() { f; w=2; }", "v=1", "g >/dev/null", "f; echo $w"], "1\n2"),
        (["go_a() { echo a; }; k=a", "go_$k"], "a"),
        (["function a-b.c { echo hi; }", "a-b.c"], "hi"),
        (["f() { echo 1; }; f=2", "f; echo $f"], "1\n2"),
        (["f() { :; }", "unset -f f", "type -t f || echo gone"], "gone"),
        (["f() { echo hi; }; export -f f", "bash -c f"], "hi"),
        (["f() { cat <<X\n}\ng ()\nX\n}; g() { :; }", "f"], "}\ng ()"),
        (["shopt -s extglob\nf() { case a in @(a|b)) echo y;; esac; }", "f"], "y"),
        (["x=1; f() { local x=2 y=3; z=4; exit 0; }; f", "echo ${y-none} $z"], "none 4"),
        (["trap : EXIT; a=1", "echo $a"], "1"),
        (["a=1; exec true", "echo $a"], "1"),
        (
            ["IFS=,; set -f; cd /; OPTIND=3", "v='a,b'; echo $v $OPTIND; ls matched*"],
            "a,b 1\nmatched-by-a-glob",
        ),
        (["a=$(printf %0200000d 1)", "/bin/echo ${#a}"], "200000"),
    ],
)
def test_what_a_script_sets_reaches_the_next(shell, scripts, output):
    assert after(shell, *scripts) == f"{output}\n"


@pytest.mark.usefixtures("modern_bash")
def test_associative_arrays_and_references_do(shell):
    scripts = "declare -A m", "m['a b']=1; m[']']=2; declare -n r=m", "echo ${r[a b]} ${#m[@]}"
    assert after(shell, *scripts) == "1 2\n"


@settings(max_examples=40)
@given(st.text("a \n\t\x1b\\'\"$`[]()=é語\udcff"), st.sampled_from(["C", "C.UTF-8"]))
def test_any_value_comes_back_unchanged(shell, value, locale):
    first = bind(shell.parts("a=¤; b=(¤ ¤); f() { printf %s ¤; }", value))
    last = 'printf %s "$a" "${b[1]}"; f'
    assert after(shell, first, last, env={"LC_ALL": locale}) == value * 3


def test_a_function_keeps_the_values_that_it_mentions(shell):
    define = bind(shell.parts("f() { printf '[%s]' ¤; g() { echo ¤; }; }", "a b", binding="words"))
    call = bind(shell.parts("f; echo ¤", "other"))
    assert after(shell, define, call) == "[a][b]other\n"
    assert after(shell, define, call, bind(shell.parts(": ¤; g", "third"))) == "a b\n"


def test_a_function_sent_to_another_shell_fails_rather_than_lose_its_value(shell):
    state = shell.run(bind(shell.parts("f() { echo build/¤; }", "v")), keep_exports=True).changes
    sent = shell.run("{ declare -f f; echo f; } | bash", state=state)
    assert sent.code and not sent.out


def test_the_state_is_in_no_argument_or_environment(shell):
    out = after(shell, "v=hunter2", "ps -ww -o args= -p $$; env; : $v")
    assert "pipefail" in out and "hunter2" not in out


def test_what_could_not_be_reported_is_unavailable(shell):
    ran = shell.run("a=1; trap : EXIT; builtin exit 0", keep_exports=True)
    assert [(change.name, change.kind) for change in ran.changes] == [("a", "unavailable")]


FAILING = [
    ": ${X:?unset}",
    "set -u; echo $nope",
    "month=08; next=$((month + 1))",
    "fi",
    "eval 'if'",
    "readonly r=1; r=2",
    ". /nonexistent",
    "[[ a == b ]]",
    "(( 0 ))",
    "if true; then [[ a == b ]] 2>/dev/null; :; fi",
    "f() { (( 0 )); :; }; f",
    "true && [[ a == b ]] # why",
    "while read -r line; do :; done </nonexistent",
    "{ :; } >/nonexistent/file",
    "{ false; :; } >/dev/null",
]


@pytest.mark.parametrize(
    "before", ["", "a=1", "trap : EXIT", "trap 'status=$?; exit $status' EXIT", "# exec x\n:;"]
)
@pytest.mark.parametrize("failing", FAILING)
def test_a_failure_in_the_middle_fails_the_script(shell, before, failing):
    ran = shell.run(f"{before}\n{failing}\necho on", keep_exports=True)
    assert ran.code and not ran.out


PASSING = [
    "[[ a == b ]] || echo a; ! [[ a == a ]]; (( 0 )) && echo no; echo b",
    "if [[ a == b ]]; then echo no; elif (( 1 )); then echo b; fi; while (( 0 )); do :; done",
    "false || { echo $?; } >&1; echo $( [[ a ]] && echo b ) `(( 1 )) && echo c`",
    "for x in a; do [[ $x == b ]] && echo no; done >/dev/null; echo $?",
    "while read -r x; do echo $x; done <<END\n[[ a ]]\nEND\necho '[[ b ]]' \"(( 0 ))\"",
    "f() [[ a ]]\ng() { echo a; } 2>/dev/null\nf; g; ((echo b) ); for ((i=0;i<1;i++)); do :; done",
    "case a in a) [[ a ]];; esac >&2; { echo a; } >&1 | cat; [[ ab =~ (b) ]]; echo $BASH_REMATCH",
    "trap 'echo $?' EXIT; f() { trap 'echo r' RETURN; echo a; }; f; exit 0",
    "trap 'echo $?; exit 0' EXIT; false",
]


@pytest.mark.parametrize("text", PASSING)
def test_making_failures_fail_changes_nothing_else(shell, text):
    plain = subprocess.run(["bash", "-ec", text], capture_output=True, text=True, check=True)
    assert shell.run(text, keep_exports=True)[:3] == (0, plain.stdout, "")
    rewritten = with_modern_errexit(text, tests=True)
    assert subprocess.check_output(["bash", "-ec", rewritten], text=True) == plain.stdout
