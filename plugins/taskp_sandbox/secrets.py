"""Keeping credentials from a confined process, and masking those that it can still read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from taskp import Secrets, TaskpError, is_secret_variable, secret_texts
from taskp.files import read_bytes

_LARGEST_FILE = 100_000
_ASSIGNMENT = (
    r"""(?m)^[ \t#]*(?:export[ \t]+)?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?$)"""
)
_CACHES = {
    "XDG_CACHE_HOME": "cache",
    "XDG_STATE_HOME": "state",
    "npm_config_cache": "cache/npm",
    "YARN_CACHE_FOLDER": "cache/yarn",
    "BUN_INSTALL_CACHE_DIR": "cache/bun",
    "PIP_CACHE_DIR": "cache/pip",
    "UV_CACHE_DIR": "cache/uv",
    "GOCACHE": "cache/go-build",
}
_is_secret = lru_cache(maxsize=1024)(is_secret_variable)


def without_secrets(
    env: Mapping[str, str], kept: Iterable[str] = (), secrets: Secrets | None = None
) -> dict[str, str]:
    """`env` without what looks like a credential or is one of `secrets`. `kept` are globs."""
    patterns = list(kept)
    return {
        name: value
        for name, value in env.items()
        if not (_is_secret(name, value) or (secrets and secrets.mask(value) != value))
        or any(fnmatchcase(name, pattern) for pattern in patterns)
    }


def private_variables(temporary: Path) -> dict[str, str]:
    """Variables that send temporary files and caches to a private folder."""
    return {name: f"{temporary}/{folder}" for name, folder in _CACHES.items()} | {
        "TMPDIR": str(temporary),
        "TASKP_NO_DAEMON": "1",
    }


def mask_values(secrets: Secrets, path: str) -> None:
    """Mask the values in a file of keys, except ordinary words such as `production`."""
    with suppress(TaskpError):
        data = read_bytes(Path(path), limit=_LARGEST_FILE)
        text = os.fsdecode(data).removeprefix("\ufeff").replace("\r\n", "\n")
        values = [(name, "".join(forms)) for name, *forms in re.findall(_ASSIGNMENT, text)]
        # A file that is nothing but a key.
        values += [
            ("", word) for word in re.findall(r"(?m)^[\w+/-]+=*$(?<!\w=)|^[\w+/]{40,}=$", text)
        ]
        for name, value in values:
            for secret in secret_texts(name, value, suspect=True):
                secrets.add(secret)
