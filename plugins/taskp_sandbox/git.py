"""Keeping git working in a project that has hidden files."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from taskp_sandbox.backends import trusted_program
from taskp_sandbox.policy import Policy


class Repository:
    """What git knows of a project's secret files."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._workspace = policy, policy.workspace
        self._root = f"{self._workspace.project_root}/"
        self._tracked: dict[str, bool] = {}
        self._ignore_files: dict[tuple[str, ...], Path] = {}

    def committed(self, paths: list[str]) -> list[str]:
        """The committed ones. git shows their content anyway, and fails if they are hidden."""
        if new := [path for path in self._inside(paths) if path not in self._tracked]:
            listed = self._git("--literal-pathspecs", "ls-files", "-z", *new).split("\0")
            self._tracked |= {path: path.removeprefix(self._root) in listed for path in new}
        return [p for p in paths if self._tracked.get(p) and not self._policy.is_denied(p)]

    def ignoring(self, paths: list[str], env: Mapping[str, str]) -> dict[str, str]:
        """Variables under which `git add -A` skips `paths`, instead of failing or adding them."""
        count = env.get("GIT_CONFIG_COUNT") or "0"
        if not (names := tuple(sorted(self._inside(paths)))) or not count.isdecimal():
            return {}
        if names not in self._ignore_files:
            lines = [re.sub(r"[][*?\\ ]", r"\\\g<0>", n[len(self._root) - 1 :]) for n in names]
            # A new name, since a command may have left a link under any that it knows.
            file = self._policy.temporary / f".gitignore-{os.urandom(6).hex()}"
            file.write_bytes(b"\n".join([self._users_ignore_rules(), *map(os.fsencode, lines)]))
            self._ignore_files[names] = file
        return {
            "GIT_CONFIG_COUNT": str(int(count) + 1),
            f"GIT_CONFIG_KEY_{count}": "core.excludesFile",
            f"GIT_CONFIG_VALUE_{count}": str(self._ignore_files[names]),
        }

    def _users_ignore_rules(self) -> bytes:
        config = self._workspace.env.get("XDG_CONFIG_HOME") or self._workspace.home / ".config"
        named = self._git("config", "--global", "--path", "core.excludesFile").removesuffix("\n")
        with suppress(OSError):
            return Path(named or f"{config}/git/ignore").read_bytes()
        return b""

    def _inside(self, paths: list[str]) -> list[str]:
        is_repository = paths and os.path.exists(f"{self._root}.git")
        return [path for path in paths if path.startswith(self._root)] if is_repository else []

    def _git(self, *words: str) -> str:
        if not (program := trusted_program(self._workspace, "git")):
            return ""
        ended = subprocess.run(
            [program, "-c", "core.fsmonitor=", *words],
            cwd=self._root,
            env=self._workspace.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        return os.fsdecode(ended.stdout)
