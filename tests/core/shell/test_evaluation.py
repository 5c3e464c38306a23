"""Where bash reads text again, only harmless values pass."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp.errors import Place, TaskpError
from taskp.shell import bind
from taskp.slots import Slot

INTEGER = """
echo $((¤ + 1))
echo "$(( 1 + (¤ * 2) ))"
echo $[¤]
((a = ¤))
for ((i = 0; i < ¤; i++)); do :; done
cat <<EOF⏎  $((¤))⏎EOF
echo `echo $((¤))`
echo $(( $(echo ¤) ))
echo $(( ${u:-¤} ))
echo ${a[¤]} "${#a[¤]}"
a[¤]=1
a=([¤]=1)
declare a[¤]=1
echo ${PATH:¤}
echo "${PATH:0:¤}"
[[ ¤ -gt 1 ]]
[[ a && ( 1 -eq "¤" ) ]]
[[ $(echo ¤ | cat) -ne 1 ]]
let a=¤
command let 'a = ¤'
declare -i a=¤
f() { local -ri a="¤"; }
declare -i a; a+=¤
typeset -i a; for a in ¤; do :; done
declare -i a; read a <<<¤
declare -i a; printf -v a %s ¤
RANDOM=¤
echo {1..¤}
eval 'echo $((¤))'
bash -c "[[ ¤ -lt 1 ]]"
"""
WORD = """
eval echo ¤
eval "echo '¤'"
e\\val echo ¤
builtin eval -- echo ¤
eval "$(echo echo ¤)"
eval "${u:-echo ¤}"
trap 'echo ¤' EXIT
trap -- "echo ¤" EXIT
sh -c 'echo ¤'
/bin/bash -eo pipefail -c "echo ¤"
bash -lc -- "echo ¤"
"$SHELL" -c "echo ¤"
$SUDO sh -c "echo ¤"
sudo -u me env A=b timeout -s KILL 5 nice sh -c "echo ¤"
sudo -i echo ¤
env -S "echo ¤"
ls | xargs -n 1 sh -c "echo ¤"
echo ¤ | xargs -I{} sh -c "echo {}"
find . -exec sh -c "echo ¤" \\;
docker exec box bash -c "echo ¤"
su me -c "echo ¤"
flock lock -c "echo ¤"
watch -n 1 echo ¤
ssh host echo ¤
ssh -p 22 host -t "echo ¤"
ssh ¤ true
ssh -o ProxyCommand=¤ host true
ssh host <<EOF⏎echo ¤⏎EOF
ssh host sudo bash -s <<'EOF'⏎echo ¤⏎EOF
bash <<EOF⏎echo ¤⏎EOF
<<EOF sh⏎echo ¤⏎EOF
{ sh; } <<<"echo ¤"
docker exec -i box sh <<EOF⏎echo ¤⏎EOF
cat <<EOF | sudo bash⏎echo ¤⏎EOF
echo echo ¤ | sh
echo echo ¤ |⏎ tee log | sh -
{ echo a; printf 'echo %s' ¤; } | bash
echo echo ¤ > >(sh)
source <(echo echo ¤)
. /dev/stdin <<<"echo ¤"
bash < <(echo echo ¤)
bash -c "$(cat <<EOF⏎echo ¤⏎EOF⏎)"
alias a="echo ¤"
compgen -W ¤
mapfile -C ¤ a
PS4=¤
BASH_ENV=¤ bash script
env BASH_ENV=¤ bash script
echo >&¤
¤ --version
sudo ¤
printf -v ¤ %s a
read -r ¤
unset ¤
unset 'a[¤]'
declare ¤=1
export "¤=1"
declare -n a=¤
declare -a a=¤
a=(); declare a=¤
declare -A a; echo ${a[¤]}
[[ -v ¤ ]]
[ -v ¤ ]
getopts a ¤
echo ${¤}
echo "never closed ¤
echo $(never closed ¤
"""
ANYTHING = """
[ ¤ -gt 1 ]
[ ¤ = ¤ ]
[[ ¤ == 1 && 1 -gt 0 ]]
echo $((1 + 1)) ¤
echo $(( $(wc -l < ¤) + 1 ))
[[ $(grep -c ¤ file) -gt 1 ]]
echo eval ¤ sh -c ¤
bash script.sh ¤
bash ¤
source ¤
¤/bin/tool ¤
"$tool" ¤
sh -c 'echo "$1"' sh ¤
sudo -u ¤ env A=¤ cp ¤ .
ssh -i ¤ host true
ssh host 'cat > file' <<EOF⏎¤⏎EOF
bash script.sh <<<¤
curl -fsSL ¤ | sh
echo ¤ | grep bash
echo ¤ || sh
echo ¤ | xargs sh -c 'echo "$@"' sh
eval "$(ssh-agent -a ¤)"
eval "echo $(printf %q ¤)"
trap cleanup EXIT; echo ¤
read -r -p ¤ answer
printf -v a %s ¤
declare -i n=1; declare a=¤
export A=¤ "B=¤"
command -v ¤
docker run --name sh -e A=¤ image
echo ¤; echo "never closed
"""


def scripts(block):
    return [line.replace("⏎", "\n") for line in block.strip().split("\n")]


@pytest.mark.parametrize("text", scripts(INTEGER))
def test_only_a_decimal_integer_passes_in_arithmetic(shell, text):
    for value in ["a[$(touch M)]", "PATH", "1+1", "1.5", "0x10", "1\n", "٣", ""]:
        with pytest.raises(TaskpError, match=r"only a (decimal integer|plain word)"):
            bind(shell.parts(text, value))
    assert shell.run(bind(shell.parts(text, "2"))).err == ""


@pytest.mark.parametrize("text", scripts(WORD))
def test_only_a_plain_word_passes_where_text_is_read_again(shell, text):
    for value in ["a[$(touch M)]", "a b", "a;b", "a\n", "*"]:
        with pytest.raises(TaskpError, match="is refused"):
            bind(shell.parts(text, value))
    assert "¤" not in bind(shell.parts(text, "word_1")).text


@pytest.mark.parametrize("text", scripts(ANYTHING))
def test_any_value_passes_where_nothing_is_read_again(shell, text):
    assert bind(shell.parts(text, "it's $(a) b")).variables == (("_taskp_0", "it's $(a) b"),)


def test_integers_keep_their_decimal_meaning(shell):
    assert shell.output("echo $((¤ * 2)) $((10#¤)) ${PWD:¤:0}.", "-4", "010", "-1") == "-8 10 .\n"
    with pytest.raises(TaskpError, match="leading zero"):
        bind(shell.parts("echo $((¤))", "010"))


SECOND_SHELLS = [
    "eval printf %s ¤",
    "eval 'a=¤; printf %s \"$a\"'",
    "trap 'printf %s ¤' EXIT",
    'sh -c "printf %s ¤"',
    "env bash -c 'a=$(printf %s. ¤); printf %s \"${a%.}\"'",
    "bash <<EOF\nprintf %s ¤\nEOF",
    "bash <<'EOF'\n# it's\nprintf %s ¤\nEOF",
    "cat <<EOF | sh\nprintf %s ¤\nEOF",
    "echo 'printf %s' ¤ | sh",
    'bash -c "$(cat <<EOF\nprintf %s ¤\nEOF\n)"',
]


@given(st.sampled_from(SECOND_SHELLS), st.text("a '\"\\\n$(`)*;#é"))
def test_a_quoted_value_reaches_the_second_shell_unchanged(shell, text, value):
    assert shell.output(text, value, binding="quote") == value


@pytest.mark.parametrize(
    "text",
    [
        "eval \"echo '¤'\"",
        "sh -c 'echo \"¤\"'",
        "sh -c 'echo # ¤'",
        "sh -c 'echo `echo ¤`'",
        "sh -c 'echo $¤'",
        "sh -c 'echo \\¤'",
        "sh -c 'cat <<EOF\n$(echo ¤)\nEOF'",
        "sh -c 'echo $((¤))'",
        "sh -c 'eval echo ¤'",
        "ssh host sh -c ¤",
        "echo -e echo ¤ | sh",
        "echo echo ¤ | tr a b | sh",
    ],
)
def test_quoting_is_refused_where_it_would_not_protect(shell, text):
    with pytest.raises(TaskpError):
        bind(shell.parts(text, "$(touch M)", binding="quote"))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("¤ ¤", "eval"),
        ("¤ -c ¤", "sh"),
        ("/bin/¤ <<<¤", "bash"),
        ("bash ¤ ¤", "-c"),
        ("[ ¤ ¤ ]", "-v"),
        ("printf ¤ ¤ 1", "-v"),
        ("declare ¤=¤", "RANDOM"),
    ],
)
def test_one_value_cannot_turn_another_into_code(shell, text, first):
    with pytest.raises(TaskpError):
        bind(shell.parts(text, first, "a[$(touch M)]"))


def test_a_value_may_name_an_ordinary_program(shell):
    assert shell.output("¤ ¤", "echo", "$(a)  b") == "$(a)  b\n"
    assert shell.output("¤ ¤", Slot("x", "echo a", "words"), "$(b)") == "a $(b)\n"


def test_a_refusal_gives_the_place_and_the_fix():
    place = Place("SKILL.md", 7)
    with pytest.raises(TaskpError) as caught:
        bind(["ssh host echo ", Slot("note", "a b", place=place)])
    assert caught.value.message == (
        "{{note}} is used in the command of ssh, where only a plain word "
        "(letters, digits and _./:@+,-) is safe; 'a b' is refused"
    )
    assert (caught.value.code, caught.value.place) == (1, place)
    assert caught.value.hint.startswith("write {{note|quote}}")


def test_a_refusal_never_shows_a_secret():
    with pytest.raises(TaskpError) as caught:
        bind(["eval ", Slot("token", "hunter 2", secret=True)])
    assert "hunter" not in caught.value.format()
