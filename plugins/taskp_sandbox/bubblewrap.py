"""The bubblewrap back end: mount, process and network namespaces."""

from __future__ import annotations

import os
from contextlib import ExitStack

from taskp import Launch
from taskp_sandbox.rules import Rules
from taskp_sandbox.seccomp import build_filter

# Root in a container often works on a checkout that another user owns.
_FILE_CAPABILITIES = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID")


def confine(launch: Launch, rules: Rules, program: str, stack: ExitStack) -> None:
    """Start the process through `program`, which is `bwrap`."""

    def pass_on(data: bytes) -> str:
        descriptor = os.memfd_create("bwrap")
        stack.callback(os.close, descriptor)
        os.pwrite(descriptor, data, 0)
        launch.pass_fds.append(descriptor)
        return str(descriptor)

    words = ["--bind" if rules.paths.get("/") == "write" else "--ro-bind", "/", "/"]
    words += ["--dev", "/dev", "--proc", "/proc", "--chdir", str(launch.cwd)]
    words += ["--unshare-pid", "--unshare-ipc", *(() if rules.network else ["--unshare-net"])]
    words += ["--seccomp", pass_on(build_filter(internet=True)), "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += [word for name in _FILE_CAPABILITIES for word in ("--cap-add", name)]
    last: list[str] = []
    for path, access in rules.in_order():
        if path == "/":
            continue
        if access != "hide":
            words += ["--bind" if access == "write" else "--ro-bind", path, path]
        elif os.path.isdir(path):
            words += ["--tmpfs", path]
            last += ["--remount-ro", path]
        else:
            words += ["--ro-bind", os.devnull, path]
    # bwrap itself is not confined, so it must not get a variable such as LD_PRELOAD.
    words += [word for variable in launch.env.items() for word in ("--setenv", *variable)]
    if any("\0" in word for word in words):
        raise OSError("a variable contains a NUL byte")
    options = pass_on(b"".join(os.fsencode(word) + b"\0" for word in [*words, *last]))
    launch.argv, launch.env = [program, "--args", options, "--", *launch.argv], {}
