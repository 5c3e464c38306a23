"""Where a user's daemon is, and how to reach or start it."""

from __future__ import annotations

import json
import os
import socket
import stat
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from taskp import Workspace, digest
from taskp.files import locked_directory, make_private_directory
from taskp_daemon.protocol import PATIENCE_SECONDS, VERSION, Channel

SOCKET_PATH_LIMIT = 100
_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
_BASICS = ("HOME", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH")
_PREFIXES = ("PYTHON", "XDG_")


def network_variables(env: Mapping[str, str]) -> dict[str, str]:
    """What HTTP libraries read from the process's environment, whatever they are told."""
    return {name: value for name, value in env.items() if name.upper() in _NETWORK}


class Address:
    """The files of the daemon for one user and one Python environment."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.directory = workspace.state_directory / "daemon"
        self.log = self.directory / "daemon.log"
        self.stopped = self.directory / "stopped"
        """While this exists, the daemon does not start by itself."""
        name = f"{digest(str(self.directory), sys.prefix, str(VERSION))[:16]}.sock"
        self.socket = self.directory / name
        if len(os.fsencode(self.socket)) > SOCKET_PATH_LIMIT:
            self.socket = Path(f"/tmp/taskp-{os.getuid()}", name)

    def why_no_autostart(self) -> str | None:
        """What keeps the daemon from starting on first need, if anything does."""
        if self.is_unwanted():
            return "TASKP_NO_DAEMON is set"
        if _is_on(self._workspace.env.get("CI")):
            return "CI is set"
        return "it was stopped" if os.path.exists(self.stopped) else None

    def is_unwanted(self) -> bool:
        """Whether even a running daemon is to be left alone."""
        return _is_on(self._workspace.env.get("TASKP_NO_DAEMON"))

    def connect(self) -> Channel | None:
        """A channel to the daemon, or None if there is none. Raises OSError."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            _require_private(self.socket.parent)
            connection.settimeout(PATIENCE_SECONDS)
            connection.connect(str(self.socket))
        except OSError as error:
            connection.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError):
                return None
            raise
        return Channel(connection)

    def start(self, log_level: str | None = None) -> Channel | None:
        """Start the daemon unless another client just has, and connect. Raises OSError."""
        make_private_directory(self.directory)
        _require_private(make_private_directory(self.socket.parent))
        with self.lock():
            if channel := self.connect():
                return channel
            # The daemon inherits a socket that already listens, so nobody polls for it to be ready.
            self.socket.unlink(missing_ok=True)
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(self.socket))
                self.socket.chmod(0o600)
                listener.listen(socket.SOMAXCONN)
                self._spawn(listener.fileno(), log_level)
                return self.connect()

    def lock(self) -> AbstractContextManager[None]:
        """Held by whoever creates or removes the socket. Raises OSError."""
        busy = TimeoutError(f"another process has locked {self.directory}")
        return locked_directory(self.directory, busy)

    def _spawn(self, descriptor: int, log_level: str | None) -> None:
        import subprocess

        config, env = self._workspace.config, self._workspace.env
        options = {
            "descriptor": descriptor,
            "inode": self.socket.stat().st_ino,
            "log_level": log_level or config["daemon.log_level"],
            "idle_seconds": config["daemon.idle_seconds"],
            "connection_seconds": config["daemon.connection_seconds"],
        }
        # It outlives this project's run, so it gets none of the project's keys.
        kept = {k: v for k, v in env.items() if k in _BASICS or k.startswith(_PREFIXES)}
        with open(self.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            subprocess.run(
                [sys.executable, "-P", "-m", "taskp_daemon", json.dumps(options)],
                cwd="/",
                env=kept | network_variables(env) | {"HOME": str(self._workspace.home)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,
            )


def _is_on(value: str | None) -> bool:
    return (value or "").lower() not in ("", "0", "false", "no", "off")


def _require_private(directory: Path) -> None:
    """Settings contain keys, so they go to no socket that somebody else could have put there."""
    status = os.lstat(directory)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{directory} is not a directory that only you can open")
