"""Run a command and record its exit status, time and peak memory: stopwatch.py RESULT COMMAND...

This is a process of its own because Linux counts a parent's memory in its child's peak. Started
from the benchmark itself, every command would seem at least as large as the benchmark.
"""

import _signal  # The `signal` module imports enum, which would add to that floor.
import os
import sys
import time

result, *command = sys.argv[1:]
started = time.perf_counter()
pid = os.fork()
if pid == 0:
    # Python ignores these two, and a command would inherit that.
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127)
_, status, usage = os.wait4(pid, 0)
seconds = time.perf_counter() - started
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(result, "w") as file:
    print(os.waitstatus_to_exitcode(status), seconds, peak, file=file)
