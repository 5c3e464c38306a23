import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp.shell import bind

# These make a script travel in an argument, through a pipe, and beside the code that keeps exports.
PADDINGS = ["", " #" + "x" * 200_000, " # export", " # trap"]
padded = pytest.mark.parametrize("padding", PADDINGS, ids=["short", "long", "export", "trap"])


@padded
@pytest.mark.parametrize("failing", ["false", "false | cat"])
def test_a_strict_script_stops_at_its_first_failure(shell, padding, failing):
    script = f"echo a\n{failing}\necho b{padding}"
    assert shell.run(script, keep_exports=True)[:2] == (1, "a\n")
    assert shell.run(script, keep_exports=True, strict=False)[:2] == (0, "a\nb\n")


@padded
@pytest.mark.parametrize(
    "text",
    [
        "exit 7",
        "false && true",
        "set +e; (exit 3); exit",
        "trap 'echo $?; exit' EXIT; (exit 4)",
        "trap 'exit 5' EXIT",
        "trap 'echo failed' ERR; false",
        "echo $? $# $0",
        "echo a |",
        "",
    ],
)
@pytest.mark.usefixtures("modern_bash")
def test_a_script_ends_as_it_would_in_plain_bash(shell, padding, text):
    plain = subprocess.run(["bash", "-ec", text, "bash"], capture_output=True, text=True)
    ran = shell.run(text + padding, keep_exports=True)
    assert (ran.code, ran.out) == (plain.returncode, plain.stdout)


@padded
def test_errors_name_the_true_line(shell, padding):
    script = bind(shell.parts(f": ¤\ncat <<'a b'\n¤\na b\nmissing-program{padding}", "1\n2\n3"))
    # Older bash counts the lines of a command string from 0.
    plain = subprocess.run(
        ["bash", "-c", "\n" * 4 + "missing-program"],
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
    )
    assert shell.run(script, keep_exports=True).err.encode() == plain.stderr


@padded
def test_arguments_and_stdin_belong_to_the_script(shell, padding):
    script = bind(shell.parts(f"printf '[%s]' ¤ \"$@\"; cat{padding}", "v"))
    ran = shell.run(script, args=["-a", "b c"], stdin=b"\xff in", keep_exports=True)
    assert ran.out == "[v][-a][b c]\udcff in"


@pytest.mark.usefixtures("modern_bash")
def test_the_largest_script_and_value_work(shell):
    value = "a'語\udcff\n" * (10**7 // 7)
    text = f"# {'x' * 97}\n" * 50_000 + "printf %s ¤"
    assert shell.output(text, value) == value


@pytest.mark.parametrize("variable", ["LC_ALL", "LANG"])
def test_loading_a_long_value_leaves_the_locale_alone(shell, variable):
    env = {"LC_ALL": "", variable: "C.UTF-8"}
    text = "a=¤; echo ${#a} $LC_ALL"
    ran = shell.run(bind(shell.parts(text, "語" * 2000)), env=env)
    assert ran == shell.run(text.replace("¤", "語" * 2000), env=env)


@pytest.mark.parametrize("binding", ["word", "raw"])
def test_a_secret_is_in_no_argument_or_environment(shell, binding):
    text = ": ¤; ps -ww -o args= -p $$; env"
    if os.path.exists("/proc/self/cmdline"):
        text = ": ¤; cat /proc/$$/cmdline /proc/$$/environ; env"
    out = shell.output(text, "hunter2", secret=True, binding=binding)
    assert "pipefail" in out
    assert "hunter2" not in out


def test_inherited_options_neither_trace_nor_export_a_value(shell):
    script = bind(shell.parts("env; false && : ¤", "hunter2", secret=True))
    ran = shell.run(script, env={"SHELLOPTS": "xtrace:allexport"})
    assert "+ env" in ran.err
    assert "hunter2" not in ran.out + ran.err


def test_the_last_command_takes_over_the_process(shell):
    pids = []
    script = bind(shell.parts("sh -c 'echo $$' ¤", "v"))
    out = shell.run(script, on_start=pids.append).out
    plain = subprocess.Popen(["bash", "-c", ":; sh -c 'echo $$'"], stdout=subprocess.PIPE)
    assert (int(out) == pids[0]) == (int(plain.communicate()[0]) == plain.pid)


@pytest.mark.parametrize(
    "around",
    [
        "{}",
        "{}; exit 0; export LATE=1",
        "trap 'true' EXIT; {}",
        "trap 'true' EXIT; f() {{ exit 0; }}; {}; f",
        "echo 'trap : EXIT' >lib; . ./lib; {}",
        "trap - EXIT; {}; (export INNER=1; exit 0)",
        "set -xu; IFS=e; {}",
        "{}; exec /bin/sh -c :",
        "trap : EXIT; {}\nif true; then OWN=1 exec -a name /bin/sh -c :; fi",
        "f() {{ {}; exec /bin/sh -c :; }}; f",
        "set -a -o posix; {}",
        "cd /; exec 3>/dev/null 4>&3 9>&3 >&3 2>&3; {}",
        "printf() {{ :; }}; LOCAL=1; declare -ax LIST=(1 $'2\\n'); {}",
    ],
)
def test_exports_are_reported(shell, around):
    text = around.format("export NEW='a b' EMPTY=; PATH=/nowhere; unset GONE; export SAME")
    ran = shell.run(text, env={"GONE": "1", "SAME": "1", "a.b": "1"}, keep_exports=True)
    assert ran.code == 0
    assert ran.exports == {"NEW": "a b", "EMPTY": "", "PATH": "/nowhere", "GONE": None}


@given(st.text("a \n\t\x1b\x01\x7f\\'\"$`é語\udcff"), st.sampled_from(["C", "C.UTF-8"]))
@pytest.mark.usefixtures("modern_bash")
def test_an_exported_value_comes_back_unchanged(shell, value, locale):
    script = bind(shell.parts("export A=¤", value))
    assert shell.run(script, env={"LC_ALL": locale}, keep_exports=True).exports == {"A": value}


def test_exports_larger_than_a_pipe_are_reported_only_on_request(shell):
    script = bind(shell.parts("export A=¤", "v" * 300_000))
    assert shell.run(script, keep_exports=True).exports == {"A": "v" * 300_000}
    assert shell.run(script).exports == {}


def test_exports_survive_exec_after_a_megabyte_of_one_word(shell):
    text = f"# {'a=b%' * 250_000}\nexport A=1\nexec true"
    assert shell.run(text, keep_exports=True).exports == {"A": "1"}


def test_watching_for_exec_is_not_seen_by_the_script(shell):
    text = (
        "set +e; a=1; : last; echo exec $_; false | true; echo exec ${PIPESTATUS[*]}; (exit 3);"
        " echo exec $?; [[ ab =~ (b) ]]; echo exec ${BASH_REMATCH[1]}; set -x; exec echo done"
    )
    watched, plain = shell.run(text, keep_exports=True), shell.run(text)
    assert watched.out == plain.out == "exec last\nexec 1 0\nexec 3\nexec b\ndone\n"
    assert watched.err == plain.err


def test_a_background_job_does_not_hold_up_the_exports(shell):
    ran = shell.run("sleep 600 & export JOB=$!", keep_exports=True)
    assert ran.code == 0
    os.kill(int(ran.exports["JOB"]), signal.SIGKILL)


def test_bash_is_found_whatever_path_the_step_gets(shell):
    assert shell.run("echo $PATH", env={"PATH": "/nowhere"}).out == "/nowhere\n"


def test_no_descriptor_is_left_open(shell):
    script = bind(shell.parts("export A=¤", "v"))
    shell.run(script, keep_exports=True)
    before = len(os.listdir("/dev/fd"))
    for _ in range(20):
        shell.run(script, keep_exports=True)
    assert len(os.listdir("/dev/fd")) < before + 10


def test_a_script_without_slots_does_not_load_the_parser():
    code = (
        "import sys; from taskp.shell import bind, preview, runner;"
        "bind(['echo']); preview(['echo']); print('taskp.shell.parser.parser' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
