"""The Landlock back end, which needs nothing installed. See landlock(7)."""

from __future__ import annotations

import ctypes
import os
import stat
import struct
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache

from taskp import Launch
from taskp_sandbox.rules import Access, Rules
from taskp_sandbox.seccomp import build_filter

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _READ_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 2, 1 << 13, 1 << 14
_CHANGE_FOLDER = 0b1_1111_1111_0000  # Removing and creating entries of each type.
_SCOPE_SOCKETS_AND_SIGNALS = 0b11
_SET_NO_NEW_PRIVS, _SET_SECCOMP, _MODE_FILTER = 38, 22, 2
_CAPABILITY_VERSION = 0x20080522
_FILE_CAPABILITIES = 0b11011  # CHOWN, DAC_OVERRIDE, FOWNER and FSETID, for root in a container.
# The rest of /dev, with its disks and other terminals, is hidden. Semaphores live in /dev/shm.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "shm")

_libc = ctypes.CDLL(None, use_errno=True)
_syscall, _prctl, _capget, _capset = _libc.syscall, _libc.prctl, _libc.capget, _libc.capset


def confine(launch: Launch, rules: Rules, program: str, stack: ExitStack) -> None:
    """Have the new process restrict itself. Raises OSError if the kernel has no Landlock."""
    abi = _call(_syscall, _CREATE_RULESET, None, 0, _ASK_VERSION)
    paths: dict[str, Access] = {"/": "read", "/dev": "hide"}
    paths |= {f"/dev/{name}": "write" for name in _DEVICES}
    if launch.streams.terminal or launch.streams.pty:
        paths["/dev/pts"] = "write"
    if launch.streams.stderr is None:  # For `>/dev/stderr`.
        paths[os.path.realpath("/dev/stderr")] = "write"
    paths |= rules.paths
    ruleset = _ruleset(abi, tuple(paths.items()), _version(paths))

    code = ctypes.create_string_buffer(build_filter(internet=rules.network, truncation=abi >= 3))
    bpf = struct.pack("HP", len(code) // 8, ctypes.addressof(code))
    stack.callback(len, code)  # Keeps the buffer alive, since `bpf` has only its address.
    header, sets = struct.pack("Ii", _CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _call(_capget, header, sets)
    kept = struct.pack("6I", sets[0] & _FILE_CAPABILITIES, sets[1] & _FILE_CAPABILITIES, 0, 0, 0, 0)

    def restrict() -> None:
        _call(_prctl, _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call(_capset, header, kept)
        _call(_syscall, _RESTRICT_SELF, ruleset.descriptor, 0)
        _call(_prctl, _SET_SECCOMP, _MODE_FILTER, bpf, 0, 0)

    launch.preexec.append(restrict)


class _Ruleset:
    """Owns a ruleset's file descriptor."""

    def __init__(self, abi: int, rights: int) -> None:
        attributes = struct.pack("QQQ", rights, 0, _SCOPE_SOCKETS_AND_SIGNALS if abi >= 6 else 0)
        self.descriptor = _call(_syscall, _CREATE_RULESET, attributes, len(attributes), 0)
        weakref.finalize(self, os.close, self.descriptor)


@lru_cache(maxsize=2)
def _ruleset(abi: int, paths: tuple[tuple[str, Access], ...], version: object) -> _Ruleset:
    """It has hundreds of rules, so it is kept for as long as `version` stays the same."""
    writing = _READ_FILE | _WRITE_FILE | _CHANGE_FOLDER
    writing |= (_REFER if abi >= 2 else 0) | (_TRUNCATE if abi >= 3 else 0)
    ruleset = _Ruleset(abi, writing)
    for path, access in _grants(dict(paths)):
        _allow(ruleset.descriptor, path, writing if access == "write" else _READ_FILE)
    return ruleset


def _version(paths: Mapping[str, Access]) -> tuple[int, ...]:
    """Changes when one of `paths` is replaced, or an entry is added to a folder above a hole."""
    holes = [path for path, access in paths.items() if access != "write"]
    above = {hole[:at] or "/" for hole in holes for at, sign in enumerate(hole) if sign == "/"}
    stamps = []
    for path in sorted({*paths, *above}):
        with suppress(OSError):
            status = os.lstat(path)
            stamps.append(status.st_ctime_ns if path in above else status.st_ino)
    return tuple(stamps)


def _grants(paths: Mapping[str, Access]) -> Iterator[tuple[str, Access]]:
    """Landlock only grants, so a place is left out by granting the entries beside it."""
    rank = ("hide", "read", "write").index
    for top, access in paths.items():
        holes = [path for path, other in paths.items() if rank(other) < rank(access)]
        pending = [] if access == "hide" else [top]
        while pending:
            path = pending.pop()
            prefix = path.rstrip("/") + "/"
            names = {h[len(prefix) :].partition("/")[0] for h in holes if h.startswith(prefix)}
            if not names:
                yield path, access
                continue
            with suppress(OSError):
                names.update(os.listdir(path))
            pending += [prefix + name for name in names if prefix + name not in paths]


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _READ_FILE | _WRITE_FILE | _TRUNCATE
    # A rule that the kernel refuses, as for a pipe, only leaves the path closed.
    _syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)


def _call(function: ctypes._NamedFuncPointer, *arguments: object) -> int:
    result: int = function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
