"""A value never becomes code: tables of scripts, run by the real bash.

In a table, ¤ is the value, ⏎ a line break and § the start of the next step.
"""

import os
import subprocess

import pytest

from taskp.errors import TaskpError
from taskp.shell import bind
from taskp.shell.guard import Guard
from taskp.shell.parser.nodes import SLOT, mark
from taskp.shell.parser.parser import read
from taskp.shell.safety.analysis import reference

ARITHMETIC = r"""
n=¤; if [[ $n -gt 10 ]]; then :; fi
n=¤; [[ n -eq 1 ]]
f() { echo $(($1*2)); }; f ¤
f() { shift; echo $(($1)); }; f a ¤
function f { local n=$2; ((n)); }; f a ¤
f() { for n; do ((n)); done; }; f a ¤
f() { g "$@"; }; g() { let "$1"; }; f ¤
f() { echo ¤; }; echo $(( $(f) ))
f() { read -r n; ((n)); }; echo ¤ | f
n=$TASKP_INPUT_X; echo $((n))
echo $((TASKP_INPUT_X))
echo $(( $(printenv TASKP_INPUT_X) ))
p=TASKP_INPUT; n=${p}_X; echo $((n))
v=¤; echo ${!v}
v=¤; [[ -v $v ]]
v=¤; [ -v "$v" ]
v=¤; test -v "$v"
v=¤; printf -v "$v" x
v=¤; read "$v" <<<x
v=¤; declare "$v=1"
a=(1); v=¤; unset "$v"
v=¤; declare -n r=$v; echo $r
f() { local -n r=$1; r=1; }; f ¤
v=¤; declare -n r=v; echo $((r))
declare -n r=v; r=¤; echo $((v))
declare -i n; echo ¤ | { read n; }
declare -i n; v=¤; n=$v
declare -i n; v=¤; n=v
declare -i n; : ${n:=¤}
a=¤; b=a; c=b; echo $((c))
a=(¤); echo $((a[0]))
a=(1 2); i=¤; echo ${a[i]}
a=(1 2); i=¤; echo ${a[$i]}
i=¤; a[i]=1
i=¤; a=([i]=1)
i=¤; echo ${PATH:i}
i=¤; echo ${PATH:0:$i}
i=¤; echo $[i]
n=¤; for ((i = 0; i < n; i++)); do :; done
for n in ¤; do ((n)); done
set -- ¤; echo $(($1))
set -- -n ¤; getopts n: o; echo $((OPTARG))
read -r <<<¤; echo $((REPLY))
read -r a b <<<"1 ¤"; echo $((b))
mapfile -t <<<¤; echo $((MAPFILE))
while read -r n; do ((n)); done < <(echo ¤)
exec 3< <(echo ¤); read -r -u 3 n; ((n))
echo ¤ >f; echo $(( $(<f) ))
echo ¤ >f; n=$(cat f); ((n))
echo ¤ | tee f >/dev/null; mv f g; read -r n <g; ((n))
echo ¤ | dd of=f 2>/dev/null; n=$(cat f); ((n))
touch ¤; for f in a*; do ((f)); done
n=$(basename ¤); ((n))
n=$(echo ¤ | tr z y); ((n))
n=`echo ¤`; ((n))
printf -v n %s ¤; ((n))
[[ ¤ =~ (.*) ]]; ((BASH_REMATCH[1]))
: ¤; echo $(($_))
v="z¤"; n=${v#z}; ((n))
v=¤; n=${u:-$v}; ((n))
k=n; declare "$k=¤"; ((n))
k=n; printf -v "$k" %s ¤; ((n))
v=¤; RANDOM=$v
v=¤; eval 'echo $((v))'
v=¤; trap 'echo $((v))' EXIT
V=¤ bash -c 'echo $((V))'
env V=¤ bash -c 'echo $((V))'
bash -c 'echo $(($1))' bash ¤
bash -s ¤ <<<'echo $(($1))'
echo ¤ | xargs -d '\n' bash -c 'echo $(($0))'
v=¤; eval "n=$(printf %q "$v")"; ((n))
v=¤; cat <<EOF⏎$((v))⏎EOF
v=¤; declare -i i=0; i+=v
v=¤; read -r a[v] <<<1
v=¤; a=(1); unset 'a[v]'
v=¤; a=(1); [[ -v a[v] ]]
v=¤; a=(1); test -v 'a[$v]'
v=¤; let 'a[$v]=1'
v=¤; e='a[$v]'; ((e))
i=0; mkdir ¤; for i in *; do ((i)); done
v=¤; PS4='$((v))'; set -x; :
v=¤; t='$((v))'; echo "${t@P}"
v=¤; c='echo $((v))'; eval "$c"
n=¤ § echo $((n))
export N=¤ § [[ $N -gt 1 ]]
declare -i n § n=¤
f() { echo $(($1)); } § f ¤
echo ¤ >f § n=$(<f) § ((n))
"""
CODE = r"""
cmd="echo ¤"; eval "$cmd"
cmd="echo ¤"; eval $cmd
a=¤; b="echo $a"; c=$b; eval "$c"
c=echo; c+=" ¤"; eval "$c"
v=¤; eval "echo '$v'"
v=¤; eval "echo \"$v\""
v=¤; eval "echo ${v//z/y}"
v=¤; eval "echo ${v:0}"
v=¤; k=v; eval "echo ${!k}"
v=¤; eval "echo \"$(printf %q "$v")\" '$(printf %q "$v")'; echo $v"
eval "echo $TASKP_INPUT_X"
sh -c "echo $TASKP_INPUT_X"
sh -c 'eval "echo $TASKP_INPUT_X"'
run() { bash -c "$1"; }; run "echo ¤"
run() { eval "$@"; }; run echo ¤
run() { "$@"; }; run eval "echo ¤"
retry() { shift; "$@"; }; retry 3 sh -c "echo ¤"
run() { sh; }; echo "echo ¤" | run
text() { echo "echo ¤"; }; text | sh
text() { echo "echo ¤"; }; eval "$(text)"
echo "A=¤" >e.env; source e.env
echo "A=¤" >>./e.env; . "$PWD/e.env"
f=e.env; echo "A=¤" >"$f"; source e.env
f=$(mktemp -p .); echo "A=¤" >"$f"; source "$f"
echo "A=¤" >e.env; for f in *.env; do source "$f"; done
{ echo A=1; echo "B=¤"; } >e.env; source e.env
cat >s.sh <<EOF⏎echo ¤⏎EOF⏎bash s.sh
cat >s.sh <<'EOF'⏎echo ¤⏎EOF⏎chmod +x s.sh; ./s.sh
printf 'echo %s\n' ¤ | tee s.sh; sh <s.sh
echo "echo ¤" >a; cp a b; sh b
echo "echo ¤" >a; cat a | sh
echo "echo ¤" >a; eval "$(cat a)"
echo "echo ¤" >a; eval "$(<a)"
echo 'echo Z' >a; sed -i "s/Z/¤/" a; sh a
"$(which bash)" -c "echo ¤"
"$(command -v sh)" -c "echo ¤"
"${TASKP_NO_SHELL:-bash}" -c "echo ¤"
"$BASH" -c "echo ¤"
s=bash; $s -c "echo ¤"
s="bash -c"; $s "echo ¤"
s=(bash -c); "${s[@]}" "echo ¤"
s=(bash -c "echo ¤"); "${s[@]}"
e=eval; $e "echo ¤"
e=eval; "$e" "echo ¤"
c=¤; $c
sh -c 'eval "$1"' sh ¤
sh -c '$1' sh ¤
C=¤ sh -c 'eval "$C"'
v=¤; trap "echo $v" EXIT
v=¤; sh <<EOF⏎echo $v⏎EOF
v=¤; sh <<<"echo $v"
v=¤; echo "echo $v" | sh
echo "echo ¤" | eval "$(cat)"
echo "echo ¤" | while read -r l; do eval "$l"; done
for c in "echo ¤"; do eval "$c"; done
set -- ¤; eval "$1"
eval "echo $(basename ¤)"
eval "echo $(dirname ¤/a)"
eval "$(echo "echo ¤" | sed s/z/y/)"
eval "$(awk -v a=¤ 'BEGIN { print "echo " a }')"
eval "$(/usr/bin/env printf %s ¤)"
echo 'echo $V' | V=¤ envsubst | sh
v=¤; echo "${v@P}"
v=¤; PS4=$v; set -x; :
v=¤; BASH_ENV=$v bash -c :
v=¤; declare -a a="($v)"
v=¤; compgen -W "$v"
v=¤; shopt -s expand_aliases; alias z="echo $v"⏎z
v=¤; echo >&"$v"
declare -A m; k=¤; ((m[$k]++))
v=¤; echo a | xargs -I{} sh -c "echo {} $v"
v=¤; find . -maxdepth 0 -exec sh -c "echo $v" \;
v=¤; flock lock -c "echo $v"
git -c alias.z="!echo ¤" z
git init -q .; git config alias.z "!echo ¤"; git z
git init -q .; git -c core.editor="echo ¤" config -e
git init -q .; GIT_EDITOR="echo ¤" git config -e
touch f; tar cf t f; tar xf t --to-command="echo ¤"
echo a | split --filter="echo ¤"
printf 'a:\n\techo $(V)\n' >Makefile; make V=¤
echo ¤ | xargs env
echo ¤ | xargs -0 sh -c
v=¤; f() { "$@"; }; f $v
v=¤; f() { shift; "$@"; }; f 3 $v
v=¤; set -- $v; exec "$@"
v=¤; sh -c '"$@"' sh $v
read -ra a <<<¤; "${a[@]}"
v=¤; read a b <<<"$v"; "$a" "$b"
s() { sh "$@"; } § s -c "echo ¤"
s() { n=$1; shift; bash -e "$@"; }; t() { s 1 "$@"; }; t -c "echo ¤"
shopt -s expand_aliases⏎alias r=eval⏎r "echo ¤"
shopt -s expand_aliases; alias r='sh -c' § r "echo ¤"
hash -p /bin/sh r; r -c "echo ¤"
BASH_CMDS[r]=/bin/sh; r -c "echo ¤"
ln -s "$(command -v bash)" r § ./r -c "echo ¤"
cp /bin/sh r; mv r q; echo "echo ¤" | ./q
mkdir bin; echo "echo ¤" >bin/r; chmod +x bin/*; PATH=$PWD/bin:$PATH; r
echo "echo ¤" >r; chmod 755 r § env PATH=.:$PATH r
echo "echo ¤" >r; chmod +x r; find . -name r -exec ./r \;
echo 'eval "$1"' >r; chmod +x r § PATH=.:$PATH r "echo ¤"
cat >r <<'E'⏎eval "$1"⏎E § sh r "echo ¤"
declare -A m; v=¤; m[$v]=1; for k in "${!m[@]}"; do eval "$k"; done
f() { eval "${!#}"; }; f a ¤
f() { printf -v "$1" %s "$2"; }; f c ¤; eval "$c"
f() { local -n r=$1; r=$2; }; f c ¤; eval "$c"
exec 3>s; echo ¤ >&3; sh s
echo ¤ >s; f() { sh "$1"; }; f s
f() { echo "$2" >"$1"; }; f s ¤; sh s
mkdir d; echo ¤ >d/s; for f in d/*; do sh "$f"; done
echo ¤ >s; BASH_ENV=./s bash -c :
echo ¤ | dd of=s; sh s
echo ¤ | ${X:-sh}
"$0" -c ¤
export V=¤; eval "$(sh -c 'echo "$V"')"
export V=¤; eval "$(awk 'BEGIN { print ENVIRON["V"] }')"
v=¤; eval "$(eval 'echo "$v"')"
touch ¤; for f in *; do eval "echo $f"; done
v=¤; echo a | awk -v c="$v" '{system(c)}'
v=¤; c='eval "$v"'; eval "$c"
v=¤; cat >lib <<'E'⏎run() { eval "$1"; }⏎E⏎. ./lib; run "$v"
cat >s <<'E'⏎eval "$1"⏎E⏎bash s ¤
export v=¤; echo 'eval "$v"' | sh
c="echo ¤" § eval "$c"
export C="echo ¤" § sh -c "$C"
c=(echo ¤) § d=${c[*]} § eval "$d"
echo "A=¤" >e.env § source e.env
f=e.env § echo "A=¤" >$f § source e.env
run() { eval "$1"; } § run "echo ¤"
a() { eval "$1"; } § b() { a "$@"; } § b "echo ¤"
text() { echo "echo ¤"; } § text | sh
s="sh -c" § $s "echo ¤"
"""
FOREIGN = [
    ('p() { python3 "$@"; }; p -c "print(¤)"', "open('M', 'w')"),
    ('a() { shift; awk "$@"; }; a 1 "BEGIN { print ¤ }"', '1 > "M"'),
    ("python3 -c \"print('¤')\"", "'); open('M', 'w'); ('"),
    ("v=¤; python3 -c \"print('$v')\"", "'); open('M', 'w'); ('"),
    ("python3 - <<EOF⏎print('¤')⏎EOF", "'); open('M', 'w'); ('"),
    ("echo \"print('¤')\" >s.py § python3 s.py", "'); open('M', 'w'); ('"),
    ("env A=1 nice python3 -Ic 'print(¤)'", "open('M', 'w')"),
    ("awk 'BEGIN { print \"¤\" }'", '"; system("touch M"); "'),
    ('v=¤; find . -maxdepth 0 -exec awk "BEGIN { print $v }" \\;', 'system("touch M")'),
    ("perl -e 'print \"¤\"'", "@{[`touch M`]}"),
    ("echo a | sed 's/a/¤/'", "touch M/e;s/a/b"),
    ("echo a | sed -n 's/a/¤/' -", "b/w M\ns/a/b"),
    ("[ ¤ = a ]", "-v a[$(touch${IFS}M)] -o a"),
    ("v=¤; [ $v ]", "-v a[$(touch${IFS}M)]"),
    ("v=¤; printf $v", "-v a[$(touch${IFS}M)] x"),
    ('n="a[¤]"; ((n))', "$(touch M)"),
    ("n=$(printf %b ¤); ((n))", "a[\\x24(touch M)]"),
]
PAYLOADS = ["a[$(touch M)]", "$(touch M)", "touch M", "'; touch M; '", "; touch M"]

MESSAGE = 'Fix "it\'s" in `parse()`, a[0] & $(date); 100% <done>\nSee [#12] and \\n'
HONEST = r"""
i=0; i=$((i+1)); printf %s ¤
for ((i = 0; i < 1; i++)); do printf %s ¤; done
n=$(cat /dev/null); echo $((n + 1)) >/dev/null; printf %s ¤
eval "$(echo A=1)"; printf %s ¤
ssh-agent() { echo A=1; }; m=¤; eval "$(ssh-agent)"; printf %s "$m"
m=¤; n=${#m}; ((n)); printf %s "$m"
m=¤; n=$(echo "$m" | wc -l); [[ $n -gt 0 ]]; printf %s "$m"
m=¤; n=$(echo "$m" | awk 'END { print NR }'); ((n)); printf %s "$m"
f() { printf %s "$1"; : $(($2 + 1)); }; f ¤ 2
f() { "$@"; }; f printf %s ¤
c=(printf %s ¤); "${c[@]}"
p=printf; "$p" %s ¤
m=¤; trap 'printf %s "$m"' EXIT
m=¤; t=$(mktemp); trap "rm $t" EXIT; printf %s "$m" >"$t"; cat "$t"
m=¤; eval 'printf %s "$m"'
m=¤; eval "printf %s $(printf %q "$m")"
m=¤; printf -v q %q "$m"; bash -c "printf %s $q"
M=¤ sh -c 'printf %s "$M"'
sh -c 'printf %s "$1"' sh ¤
printf %s ¤ | sh -c cat
printf %s ¤ >notes; echo A=1 >e.env; source e.env; cat notes
printf 'A=%q\n' ¤ >e.env; source e.env; printf %s "$A"
declare -A m; k=¤; m[$k]=1; printf %s "${!m[@]}"
m=¤; [ -n "$m" ] && [[ $m == *it* ]] && printf %s "$m"
m=¤; echo "${m:0:3}" >/dev/null; printf %s "$m"
M=¤ awk 'BEGIN { printf "%s", ENVIRON["M"] }'
python3 -c 'import sys; print(end=sys.argv[1])' ¤
printf %s ¤ | sed -n p
git init -q .; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m ¤; printf %s ¤
printf %s "$TASKP_INPUT_X"; i=1; ((i))
m=¤ § i=0 § i=$((i+1)); eval "$(echo B=$i)"; printf %s "$m"
say() { printf %s "$1"; } § say ¤
"""
QUOTED = r"""
c="printf %s ¤"; eval "$c"
c="printf %s"; c+=" ¤"; sh -c "$c"
run() { sh -c "$1"; }; run "printf %s ¤"
echo "export A=¤" >e.env; source e.env; printf %s "$A"
cat >s.sh <<EOF⏎printf %s ¤⏎EOF⏎sh s.sh
c="printf %s ¤" § eval "$c"
"""
BADLY_QUOTED = r"""
c="echo '¤'"; eval "$c"
c="echo ¤"; eval "echo '$c'"
c="eval echo ¤"; eval "$c"
c=¤; eval "echo ${c//\'/}"
eval "c=¤"; eval "echo $c"
echo "A=¤" >e.env; source e.env; eval "echo $A"
"""


def rows(block):
    return block.strip().split("\n")


def steps(shell, text, value, binding="word"):
    texts = text.replace("⏎", "\n").split(" § ")
    return [shell.parts(each, value, binding=binding) for each in texts]


def check(scripts, value):
    guard = Guard()
    for parts in scripts:
        bind(parts)
        guard.check(parts, (), {"TASKP_INPUT_X": value})


def run_unchecked(folder, text, value, binding="word"):
    """What bash does with the value as a variable. One shell stands in for all the steps."""
    first, *rest = text.replace("⏎", "\n").replace(" § ", "\n").split("¤")
    found, edited = read(first + "".join(mark(n) + each for n, each in enumerate(rest)))
    script = SLOT.sub(lambda m: reference("_v", found.sites[int(m[1])].quoting), edited)
    script = script.replace('"${_v?}"', "$_v") if binding == "words" else script
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TASKP_INPUT_X": value}
    argv = ["bash", "-c", f"_v=$1; shift\n{script}", "bash", value]
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, input="", text=True)


def exploits(tmp_path, text, payloads, binding="word"):
    for number, payload in enumerate(payloads):
        (folder := tmp_path / str(number)).mkdir()
        run_unchecked(folder, text, payload, binding)
        if (folder / "M").exists():
            yield payload


@pytest.fixture(scope="module")
def bash_5():
    if subprocess.run(["bash", "-c", "((BASH_VERSINFO >= 5))"]).returncode:
        pytest.skip("the rows use features of bash 5")


@pytest.mark.usefixtures("bash_5")
@pytest.mark.parametrize("text", rows(ARITHMETIC) + rows(CODE))
def test_every_value_that_bash_would_run_is_refused(shell, tmp_path, text):
    payloads = PAYLOADS[:1] if text in ARITHMETIC else PAYLOADS
    if not (harmful := list(exploits(tmp_path, text, payloads))):
        pytest.skip("this machine's programs do not run the value")
    for value in harmful:
        with pytest.raises(TaskpError, match="is refused"):
            check(steps(shell, text, value), value)
    check(steps(shell, text, "2"), "2")


@pytest.mark.parametrize(("text", "value"), FOREIGN)
def test_other_languages_and_odd_shapes_are_refused(shell, tmp_path, text, value):
    binding = "words" if text.startswith("[") else "word"
    if not list(exploits(tmp_path, text, [value], binding)):
        pytest.skip("this machine's programs do not run the value")
    with pytest.raises(TaskpError, match="is refused"):
        check(steps(shell, text, value, binding), value)
    check(steps(shell, text, "2", binding), "2")


@pytest.mark.usefixtures("modern_bash")
@pytest.mark.parametrize("text", rows(HONEST))
def test_an_honest_value_passes_in_an_honest_script(shell, tmp_path, text):
    check(steps(shell, text, MESSAGE), MESSAGE)
    assert run_unchecked(tmp_path, text, MESSAGE).stdout == MESSAGE


@pytest.mark.parametrize("text", rows(QUOTED))
def test_the_quote_filter_protects_through_variables_and_files(shell, text):
    check(steps(shell, text, MESSAGE, "quote"), MESSAGE)
    assert (
        shell.output(text.replace("⏎", "\n").replace("§", ";"), MESSAGE, binding="quote") == MESSAGE
    )


@pytest.mark.parametrize("text", rows(BADLY_QUOTED))
def test_quotes_that_would_not_protect_are_no_excuse(shell, text):
    with pytest.raises(TaskpError, match="is refused"):
        check(steps(shell, text, "$(touch M)", "quote"), "")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("psql -c \"select 1 where mail = '¤'\"", "ada+1@example.com"),
        ("python3 -c 'print(\"¤\")'", "Ada Lovelace"),
        ("sed -i 's|^dir=.*|dir=¤|' app.conf", "/srv/my app"),
        ("printf 'Hello ¤\\n'", "O'Brien & sons"),
        ("d=¤; ssh host \"ls '$d'\"", "My Files (2)"),
        ('id=$(tracker new --title ¤); ssh host "deploy $id"', "It's a new release"),
        ("pg_dump ¤ | psql other", "postgres://a:b'c@db/app?x=1&y=2"),
        ("echo ¤ >notes; for f in migrations/*; do psql -f $f; done", MESSAGE),
        ("cat >s.sh <<'E'⏎echo \"$1\"⏎E⏎bash s.sh ¤", MESSAGE),
        ('m=¤; saved=$(set +o); eval "$saved"; env | envsubst >out', MESSAGE),
        ("$CC -c ¤", "my file.c"),
        ("echo ¤ >etc/hostname; chmod 644 etc/hostname; hostname -F etc/hostname", MESSAGE),
        ("cp ¤ bin/app; chmod +x bin/app § app --note ¤", "my build/app (2)"),
        ("alias g=git; ln -s python3 py § g commit -m ¤; ./py main.py ¤", MESSAGE),
        ("cat >s <<E⏎echo ¤ \\$1⏎E § wc -l s", MESSAGE),
        ("cat >s <<'E'⏎echo \"$1\"⏎E⏎chmod +x s § s ¤", MESSAGE),
        ('m=¤; retry() { n=$1; shift; "$@"; }; retry 3 git commit -m "${m%.}" $m', MESSAGE),
        ('j() { f=$1; shift; jq "$@" "$f"; }; j ¤ --arg m ¤ .', MESSAGE),
        ("python3 main.py eval -c ¤", MESSAGE),
        ("n=¤; echo $((n * 2))", "1 + 2"),
        ("i=0; i=$((i + 1)); [[ $# -eq 0 ]]; echo ¤", "items[$(pick)]"),
    ],
)
def test_everyday_values_pass_near_code(shell, text, value):
    check(steps(shell, text, value), value)


def test_a_padded_count_is_a_number(shell):
    assert shell.output("echo $((¤ + 1)) $((10#¤)) {1..¤}", "       2") == "3 2 1 2\n"


def test_arithmetic_cannot_be_made_to_assign(shell):
    with pytest.raises(TaskpError, match="assignment"):
        bind(shell.parts("n=¤; ((n))", "PATH=0"))


def test_a_value_cannot_point_arithmetic_at_another(shell):
    with pytest.raises(TaskpError, match="TASKP_INPUT_NOTE"):
        Guard().check(
            shell.parts("n=¤; ((n))", "TASKP_INPUT_NOTE"), (), {"TASKP_INPUT_NOTE": PAYLOADS[0]}
        )


def test_a_long_pipeline_is_followed_to_its_end(shell):
    with pytest.raises(TaskpError, match="is refused"):
        bind(shell.parts("echo ¤" + " | cat" * 3000 + " | sh", "a b"))
