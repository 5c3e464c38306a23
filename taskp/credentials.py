"""Recognising credentials that nobody declared: secret-looking names, and URLs with a password."""

from __future__ import annotations

import os
import re
from functools import lru_cache

# Compiled on first use, by the cache of `re`.
_NAME_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_SECRET_PART = (
    r".*(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|CREDENTIAL|(?:API|ACCESS|PRIVATE|AUTH)KEY)S?"
    r"|KEYS?|PASS|PWD?|PAT|PSK|JWT|AUTH|AUTHORIZATION|BEARER|COOKIE|CREDS?|WEBHOOK"
)
_PUBLIC_PART = "PUBLIC|PUB|PUBLISHABLE|MAX|MIN|NUM"
_PLAIN_KEY = "CACHE|SORT|PRIMARY|FOREIGN|PARTITION|OBJECT|ISSUE|PROJECT|ROUTING"
_DESCRIBING_PART = (
    "FILE|PATH|DIR|NAME|ID|ARN|SOCK|SOCKET|HOST|PORT|USER|USERNAME|ENDPOINT|TYPE|METHOD|MODE"
    "|COUNT|LENGTH|SIZE|LIMIT|TTL|EXPIRY|ENABLED|REQUIRED|ENV|COMMAND|CMD|HELPER|PREFIX|STEP"
)
_URL_USER = r"(?i)://([^\s:/?#@]*)(?::([^\s/?#]*))?@"
_URL_PARAMETER = r"(?i)[?&;](?:\w*(?:password|token|secret)|pwd|sig|signature|api_?key)=([^\s&;#]+)"
_SHORTEST_TOKEN = 20
_SHORTEST_SECRET = 8
_LONGEST_WORD = 14


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a variable called `name` probably contains a credential.

    True for `API_TOKEN`, `PGPASSWORD`, `db_pass` and `stripeKey`. False for names that only
    describe one, such as `TOKEN_FILE`, `SSH_AUTH_SOCK` and `PUBLIC_KEY`, and for `PWD`.
    """
    parts = [part.upper() for part in re.findall(_NAME_PART, name)]
    if not parts or name == "PWD" or re.fullmatch(_DESCRIBING_PART, parts[-1]):
        return False
    if any(re.fullmatch(_PUBLIC_PART, part) for part in parts):
        return False
    if re.search(rf"\b(?:{_PLAIN_KEY}) KEYS?$", " ".join(parts)):
        return False
    return any(re.fullmatch(_SECRET_PART, part) for part in parts)


def url_credentials(text: str) -> list[str]:
    """The passwords and tokens in the URLs in `text`, as they are written there.

    Finds `postgres://app:PASSWORD@db`, `https://TOKEN@host` and `https://host/?token=TOKEN`.
    """
    if "://" not in text:
        return []
    found = [
        password or user
        for user, password in re.findall(_URL_USER, text)
        if password or len(user) >= _SHORTEST_TOKEN
    ]
    return [*found, *re.findall(_URL_PARAMETER, text)]


def is_secret_variable(name: str, value: str) -> bool:
    """Whether a variable must not be stored or handed to a model, by its name or its value."""
    return is_secret_name(name) or bool(url_credentials(value))


def secret_texts(name: str, value: str, *, suspect: bool = False) -> list[str]:
    """The texts to mask in output because the variable `name` contains `value`.

    Short values are never masked, since they turn up in ordinary output. Set `suspect` for a
    variable that a `secret` step set: it is masked under any name, unless it is an ordinary word
    such as `production`.
    """
    texts = url_credentials(value)
    if is_secret_name(name) or (suspect and not _is_ordinary(value)):
        texts.append(value)
    return [text for text in texts if len(text.strip()) >= _SHORTEST_SECRET]


def is_credential(name: str, value: str) -> bool:
    """Whether the input or outside variable `name` is to be masked whole, by its name alone.

    The path of a file is not, nor is a bare `key` that reads as words, such as `PROJ-1234`.
    """
    if len(value.strip()) < _SHORTEST_SECRET or not is_secret_name(name):
        return False
    if name in ("key", "keys") and _is_ordinary(value):
        return False
    return not (value.startswith(("/", "./")) and os.path.exists(value))


def _is_ordinary(value: str) -> bool:
    """Whether `value` reads as words or a version: `production`, `us-east-1`, `10.0.0.2`."""
    pieces = re.split(r"[-_./: ]+", value.strip())
    if len(pieces) == 1 and value.isdigit():
        return False
    word = rf"[A-Z]?[a-z]{{0,{_LONGEST_WORD}}}|[A-Z]{{1,{_LONGEST_WORD}}}|v?\d{{1,5}}"
    return len(value) <= 2 * _LONGEST_WORD and all(re.fullmatch(word, piece) for piece in pieces)
