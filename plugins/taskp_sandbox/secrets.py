"""Keeping credentials from a confined process, and masking those that it can still read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from taskp import Secrets, TaskpError, is_secret_variable, secret_texts, url_credentials
from taskp.files import read_bytes

_LARGEST_FILE = 100_000
_ASSIGNMENT = (
    r"""(?m)(?:^[ \t#]*|[{,][ \t]*)(?:export[ \t]+)?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?$)"""
)
_BARE_KEY = r"(?m)^(?:[\w+/-]+|[A-Za-z0-9+/]{20,}=+)$"
_TOKEN_SETTING = r'(?im)(?:extraheader *=.* |_auth(?:token)? *= *"?)([^\s"$]{8,})"?$'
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
    result = {
        name: value
        for name, value in env.items()
        if not (_is_secret(name, value) or (secrets and secrets.mask(value) != value))
        or any(fnmatchcase(name, pattern) for pattern in patterns)
    }
    # git takes settings from numbered pairs, and fails if half of a pair is missing.
    for name in env.keys() - result.keys():
        if name.startswith("GIT_CONFIG_KEY_"):
            key, value = env[name], name.replace("KEY", "VALUE")
            is_safe = value in result and not (url_credentials(key) or "extraheader" in key.lower())
            result |= {name: key} if is_safe else {name: "taskp.withheld", value: ""}
    return result


def private_variables(temporary: Path) -> dict[str, str]:
    """Variables that send temporary files and caches to a private folder."""
    return {name: f"{temporary}/{folder}" for name, folder in _CACHES.items()} | {
        "TMPDIR": str(temporary),
        "TASKP_NO_DAEMON": "1",
    }


def mask_values(secrets: Secrets, path: str) -> None:
    """Mask the values in a file of keys: those with a secret's name, and those that look random."""
    text = _read(Path(path))
    values = [(name, "".join(forms)) for name, *forms in re.findall(_ASSIGNMENT, text)]
    values += [("", line) for line in re.findall(_BARE_KEY, text)]
    for name, value in values:
        # A host name or a path is masked only if a part of it could be a key.
        parts = re.split(r"[\s/:.,]+", value)
        is_random = any(secret_texts("", part, suspect=True) for part in parts)
        for secret in secret_texts(name, value, suspect=is_random):
            secrets.add(secret)


def mask_checkout_tokens(secrets: Secrets, root: Path) -> None:
    """Mask the tokens that CI jobs leave in files which git and npm must be able to read."""
    config = _read(root / ".git/config")
    included = [root / ".git" / path for path in re.findall(r'(?m)^\s*path = "?([^"\n]+)', config)]
    text = "\n".join([config, *map(_read, [*included, root / ".npmrc"])])
    for token in [*secret_texts("", text), *re.findall(_TOKEN_SETTING, text)]:
        secrets.add(token)


def _read(path: Path) -> str:
    with suppress(TaskpError):
        text = read_bytes(path, limit=_LARGEST_FILE).decode("utf-8-sig", "surrogateescape")
        return "\n".join(text.splitlines())
    return ""
