"""The Seatbelt back end of macOS."""

from __future__ import annotations

from contextlib import ExitStack

from taskp import Launch
from taskp_sandbox.rules import Rules

# Other services, such as the keychain and the launcher of applications, stay out of reach.
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read user-preference-read pseudo-tty)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow ipc-posix-sem ipc-posix-shm)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (subpath "/dev/fd"))
"""
_TERMINAL = '(allow file-write-data file-ioctl (regex #"^/dev/ttys[0-9]+$"))\n'
_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"""
_RULES = {
    "write": "(allow file-read-data file-write* {0})\n",
    "read": "(allow file-read-data {0})\n(deny file-write* {0})\n",
    "hide": "(deny file-read-data file-write* {0})\n",
}


def confine(launch: Launch, rules: Rules, program: str, stack: ExitStack) -> None:
    """Start the process through `program`, which is `sandbox-exec`. The last matching rule wins."""
    profile = _BASE + (_NETWORK if rules.network else "")
    profile += _TERMINAL if launch.streams.terminal or launch.streams.pty else ""
    parameters = []
    for number, (path, access) in enumerate(rules.in_order()):
        # As parameters, paths are never read as part of the profile.
        parameters.append(f"-DP{number}={path}")
        profile += _RULES[access].format(f'(subpath (param "P{number}"))')
    launch.argv = [program, "-p", profile, *parameters, "--", *launch.argv]
