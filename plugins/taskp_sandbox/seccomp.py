"""The seccomp filter that both Linux back ends install. See seccomp(2)."""

from __future__ import annotations

import errno
import os
import struct
from collections.abc import Sequence

# The kernel's AUDIT_ARCH value, and the system call numbers, of each architecture.
_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1), "riscv64": (0xC00000F3, 1)}
_NUMBERS = {
    "socket": (41, 198),
    "socketpair": (53, 199),
    "ioctl": (16, 29),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "io_uring_setup": (425, 425),
    "truncate": (76, 45),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
}
_LOAD, _AND, _JUMP_EQUAL, _JUMP_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _DENY, _ABSENT = 0x7FFF0000, 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS
_X32 = 0x40000000
_AF_INET, _AF_INET6, _AF_NETLINK = 2, 10, 16
_SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE = 1, 5, 0xF
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C


def build_filter(*, internet: bool, truncation: bool = True) -> bytes:
    """The BPF program. Raises OSError on an architecture that it does not know.

    Unix sockets are always refused, since a socket's path can be reached on a read-only mount.
    `truncation=False` is for kernels on which Landlock cannot stop truncate(2).
    """
    if (machine := os.uname().machine) not in _ARCHITECTURES:
        raise OSError(f"no seccomp filter for {machine}")
    architecture, column = _ARCHITECTURES[machine]
    families = [_AF_NETLINK, *((_AF_INET, _AF_INET6) if internet else ())]
    rules = {
        "socket": _by_argument(0, families, _ALLOW, _DENY),
        # One end of a datagram pair could still send to any socket's path.
        "socketpair": _by_argument(1, [_SOCK_STREAM, _SOCK_SEQPACKET], _ALLOW, _DENY, _SOCK_TYPE),
        # These type into the user's terminal.
        "ioctl": _by_argument(1, [_TIOCSTI, _TIOCLINUX], _DENY, _ALLOW),
    }
    absent = ["add_key", "request_key", "keyctl", "io_uring_setup"]
    if not truncation:
        absent += ["truncate", "openat2"]
        for name, at in ("open", 1), ("openat", 2):
            rules[name] = _by_argument(at, [os.O_TRUNC], _DENY, _ALLOW, os.O_TRUNC | os.O_ACCMODE)
    rules |= {name: [_instruction(_RETURN, _ABSENT)] for name in absent}
    program = [
        _instruction(_LOAD, _ARCHITECTURE_AT),
        _instruction(_JUMP_EQUAL, architecture, 1),
        _instruction(_RETURN, _ABSENT),
        _instruction(_LOAD, _NUMBER_AT),
        _instruction(_JUMP_AT_LEAST, _X32, 0, 1),
        _instruction(_RETURN, _ABSENT),
    ]
    for name, rule in rules.items():
        if (number := _NUMBERS[name][column]) is not None:
            program += [_instruction(_JUMP_EQUAL, number, 0, len(rule)), *rule]
    return b"".join([*program, _instruction(_RETURN, _ALLOW)])


def _by_argument(
    index: int, values: Sequence[int], then: int, otherwise: int, mask: int = 0xFFFFFFFF
) -> list[bytes]:
    """Instructions that decide by whether an argument's low half is one of `values`."""
    return [
        _instruction(_LOAD, _ARGUMENTS_AT + 8 * index),
        _instruction(_AND, mask),
        *(_instruction(_JUMP_EQUAL, value, len(values) - at) for at, value in enumerate(values)),
        _instruction(_RETURN, otherwise),
        _instruction(_RETURN, then),
    ]


def _instruction(code: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, operand)
