"""Where the gateway is, and how to get a token for it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from taskp import ExitCode, Place, TaskpError, Workspace, config_path

_PRIVATE = re.compile(r"https://.+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/.*)?", re.I)


class Gateway(NamedTuple):
    """The settings of one config file."""

    url: str
    command: list[str]
    directory: Path
    """Where the command runs, so that the user's own finds no file of a cloned project."""


def find_gateway(workspace: Workspace) -> Gateway:
    """The nearest file's gateway. Files are not merged: a token is meant for one address."""
    urls = dict(workspace.config.layers("gateway.url"))
    commands = dict(workspace.config.layers("gateway.token_command"))
    scope = next(
        (s for s in workspace.all_scopes if s in urls or s in commands), workspace.global_scope
    )
    if not (urls.get(scope) and commands.get(scope)):
        fault = "the gateway needs both url and token_command under [gateway], in one file"
    elif not _PRIVATE.fullmatch(urls[scope]):
        fault = "gateway.url must start with https://, or its tokens would travel unencrypted"
    else:
        return Gateway(urls[scope], commands[scope], scope.root)
    raise TaskpError(fault, code=ExitCode.CONFIG, place=Place(str(config_path(scope))))
