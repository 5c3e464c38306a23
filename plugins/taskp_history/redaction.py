"""Which parts of a record's entries may contain a secret, and taking it out of them.

IDs, statuses, paths and plugins' notes are left alone: a short password must not make a record
unreadable.
"""

from __future__ import annotations

import os
import re

from taskp import JSON, SHORTEST_GUESS, Run, Secrets, secret_texts

_FREE_TEXT = ("title", "text", "detail", "error", "message", "label", "settings")
_VALUE_TABLES = ("inputs", "options")
_ASSIGNMENT = r"\b([A-Z][A-Z0-9_]{2,99})='?([^\s']{8,4000})(?=[\s'])"
_OVERLAP = 4200


class Redactor:
    """Keeps a run's secrets out of its record, and also what only looks like a credential."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._credentials = Secrets()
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

    def take_new(self) -> list[str]:
        """What has become secret since the last call."""
        new: list[str] = []
        for at, secrets in enumerate((self._run.secrets, self._credentials)):
            added = secrets.known[self._checked[at] :]
            self._checked[at] += len(added)
            new += added
        return new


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


def _redact_value(value: JSON, secrets: Secrets) -> JSON:
    """Resume must never use a masked value in place of the true one, so it is marked."""
    text, data = secrets.mask(value["text"]), value.get("data")
    if text == value["text"] and secrets.mask_json(data) == data:
        return value
    return {"text": text, "withheld": True}
