"""Which parts of a record's entries may contain a secret, and taking it out of them.

IDs, statuses, paths and plugins' notes are left alone: a short password must not make a record
unreadable.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from taskp import JSON, SHORTEST_GUESS, Run, Secrets, secret_texts

_FREE_TEXT = ("title", "text", "detail", "error", "message", "label", "settings")
_FIXED_TEXT = frozenset({"type", "status", "slot", "saved", "key", "kind", "fingerprint"})
_VALUE_TABLES = ("inputs", "options")
_ASSIGNMENT = r"\b([A-Z][A-Z0-9_]{2,99})='?([^\s']{8,4000})(?=[\s'])"
_OVERLAP = 4200


class Redactor:
    """Keeps a run's secrets out of its record, and also what only looks like a credential."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._credentials = Secrets()
        self._stored = bytearray()
        """The free text that is stored so far, to tell at once whether a new secret is in it."""
        self._checked = [0, 0]
        self._last_output = ""

    def __bool__(self) -> bool:
        return bool(self._run.secrets or self._credentials)

    def mask(self, text: str) -> str:
        """`text` without any secret or credential."""
        return self._credentials.mask(self._run.secrets.mask(text))

    def redact(self, entry: JSON) -> JSON:
        """`entry` without any secret or credential."""
        return redact(redact(entry, self._run.secrets), self._credentials)

    def learn(self, name: str, value: str) -> None:
        """Take note of a variable or input, in case its name or value marks it as a credential."""
        if len(value) >= SHORTEST_GUESS:
            for text in secret_texts(name, value):
                if not text.startswith(("/", "./", "~/")) or not os.path.exists(text):
                    self._credentials.add(text)

    def learn_from(self, output: str) -> None:
        """Take note of credentials in output: the environment's, and those that `set -x` shows."""
        text = self._last_output + output
        self._last_output = text[-_OVERLAP:]
        for name, value in self._run.workspace.env.items():
            if len(value) >= SHORTEST_GUESS and value in text:
                self.learn(name, value)
        for name, value in re.findall(_ASSIGNMENT, text) if "=" in text else ():
            self.learn(name, value)

    def remember(self, stored: JSON) -> None:
        """Take note of an entry that has been stored."""
        if isinstance(stored, str):
            self._stored += stored.encode(errors="surrogatepass")
        elif isinstance(stored, dict):
            for key, each in stored.items():
                if each and key not in _FIXED_TEXT:
                    self.remember(each)
        elif isinstance(stored, list | tuple):
            for each in stored:
                self.remember(each)

    def has_leaked(self) -> bool:
        """Whether something that became secret since the last call had already been stored."""
        fresh = Secrets()
        for at, secrets in enumerate((self._run.secrets, self._credentials)):
            new = secrets.known[self._checked[at] :]
            self._checked[at] += len(new)
            for secret in new:
                fresh.add(secret)
        stored = self._stored.decode(errors="surrogatepass") if fresh else ""
        return fresh.mask(stored) != stored


def redact(entry: JSON, secrets: Secrets) -> JSON:
    """`entry` without any of the secrets."""
    if not secrets:
        return entry
    redacted = {}
    for key, content in entry.items():
        if key in _FREE_TEXT:
            content = secrets.mask_json(content)
        elif key in ("plan", "kept"):
            content = [redact(step, secrets) for step in content]
        elif key in _VALUE_TABLES:
            content = {name: _redact_value(value, secrets) for name, value in content.items()}
        elif key == "arguments":
            content = [_redact_value(value, secrets) for value in content]
        elif key == "captured" and content:
            content = _redact_value(content, secrets)
        redacted[key] = content
    return redacted


def join_output(entries: Iterable[JSON]) -> list[JSON]:
    """The entries with each stretch of output in one piece, since a secret may span two."""
    joined: list[JSON] = []
    stretches: dict[int | None, JSON] = {}
    for entry in entries:
        if entry["type"] != "output":
            if entry["type"] in ("attempt", "start", "finish", "gap", "undo_start", "undo"):
                stretches.pop(entry.get("step"), None)
                stretches.pop(None, None)
        elif stretch := stretches.get(entry["step"]):
            stretch["text"] += entry["text"]
            continue
        else:
            stretches[entry["step"]] = entry
        joined.append(entry)
    return joined


def _redact_value(value: JSON, secrets: Secrets) -> JSON:
    """Resume must never use a masked value in place of the true one, so it is marked."""
    text, data = secrets.mask(value["text"]), value.get("data")
    if text == value["text"] and secrets.mask_json(data) == data:
        return value
    return {"text": text, "withheld": True}
