import os
import subprocess
import sys
from pathlib import Path

import pytest

ROWS = """
import os
from pathlib import Path
from harness import MB, Sample, Target, row

ballast = b"x" * (100 * MB)

def log(text):
    with Path(__file__).with_name("log").open("a") as file:
        print(text, file=file)

@row("Greet", peers=["good", "crash", "idle", "absent"], target=Target(mb=50))
def greet(tool):
    tool.write("who", "world")
    script = 'echo "hello $(cat who) in $HOME$SECRET$PYTHONDONTWRITEBYTECODE."'

    def one_round():
        log(tool.name)
        return tool.run(script, expect=f"hello world in {tool.home}.")

    with tool.background(["sleep", "600"]) as server:
        log(server.pid)
        yield one_round

@row("Own figures", peers=["good"], target=Target(ratio=0.1, over="good", ms=300))
def own_figures(tool):
    seconds = iter([99, 0.1, 0.2, 9] if tool.name == "taskp" else [99, 1, 1, 1])
    yield lambda: Sample(next(seconds))
"""


def test_only_verified_work_is_timed_in_turns_and_judged(tmp_path):
    (tmp_path / "area.py").write_text(ROWS)
    done = subprocess.run(
        [
            *(sys.executable, Path(__file__).with_name("run.py"), "--rows", tmp_path),
            *("--rounds", "3", "--taskp", "sh -c", "--peer", "good=sh -c"),
            *("--peer", "crash=false", "--peer", "idle=true"),
        ],
        env=os.environ | {"SECRET": "key", "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, "")
    table, failures = done.stdout.split("\n\n")
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]

    rounds = {tool: count or median for _, tool, median, _, count, _, _ in lines[:4]}
    assert rounds == {"taskp": "3", "good": "3", "crash": "failed", "idle": "failed"}
    assert "crash failed: exit status 1" in failures
    assert "idle failed: wrong output" in failures
    # The benchmark's own ballast is not counted as the command's memory.
    assert lines[0][-1] == "50 MB: met"
    assert lines[4:] == [
        ["Own figures", "taskp", "200.0 ms", "", "3", "", "0.1 of good: **missed**; 300 ms: met"],
        ["", "good", "1,000.0 ms", "", "3", "0.20", ""],
    ]

    log = (tmp_path / "log").read_text().split()
    assert log[-6:] == ["taskp", "good", "good", "taskp", "taskp", "good"]
    servers = [int(entry) for entry in log if entry.isdigit()]
    assert len(servers) == 4
    for pid in servers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
