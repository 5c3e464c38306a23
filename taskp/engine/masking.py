"""Keeping a run's secrets out of what taskp prints, stores and sends."""

from __future__ import annotations

import codecs
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from threading import Lock

from taskp.credentials import is_secret_variable, secret_texts
from taskp.records import JSON
from taskp.shell.variables import Variable
from taskp.slots import MASK

SHORTEST_GUESS = 8
"""A shorter text that only may be secret is not masked, or ordinary output would be riddled."""
LINE_LIMIT = 200
_NEEDLE = 32
_DATA = ("text", "array", "map")


class Secrets:
    """The secret texts of one run and its children."""

    def __init__(self) -> None:
        self._texts: tuple[str, ...] = ()
        self._forms: set[str] = set()
        self._adding = Lock()
        self.known: list[str] = []
        """The secrets as they were added, oldest first."""
        self.sync: Callable[[], None] = lambda: None
        """Exchanges secrets with the processes of nested runs. Called before output is masked."""

    def __bool__(self) -> bool:
        return bool(self._texts)

    def __contains__(self, text: str) -> bool:
        return text.strip() in self._forms

    def add(self, secret: str) -> None:
        """Mask `secret` from now on: line by line too, and as JSON and `set -x` write it."""
        secret = secret.strip()
        if secret and secret not in self._forms:
            lines = (line.strip() for line in secret.split("\n", LINE_LIMIT))
            texts = {secret, *(line for line in lines if len(line) >= SHORTEST_GUESS)}
            forms = {form for text in texts for form in _forms(text)}
            # Longest first, so that a secret that contains another is masked whole.
            with self._adding:
                self.known.append(secret)
                self._texts = tuple(
                    sorted([*self._texts, *(forms - self._forms)], key=len, reverse=True)
                )
                self._forms |= forms

    def mask(self, text: str) -> str:
        """`text` without any secret."""
        for secret in self._within(text):
            text = text.replace(secret, MASK)
        return text

    def mask_json(self, data: JSON) -> JSON:
        """`data` with every text in it masked."""
        if isinstance(data, str):
            return self.mask(data)
        if isinstance(data, dict):
            return {self.mask_json(key): self.mask_json(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.mask_json(item) for item in data]
        return data

    def learn(self, changes: Sequence[Variable], *, all_secret: bool = False) -> list[Variable]:
        """Mask the credentials among a script's changes, and flag those that must not be stored."""
        for change in changes:
            # `for key in ...` contains no credential, whatever it is called.
            is_setting = all_secret or change.exported or change.name.isupper()
            for text in change.texts if is_setting and change.kind in _DATA else ():
                for secret in secret_texts(change.name, text, suspect=all_secret):
                    self.add(secret)

        def is_secret(change: Variable) -> bool:
            name = change.name if change.kind in _DATA else ""
            return change.kind != "unavailable" and any(
                all_secret or is_secret_variable(name, text) or self.mask(text) != text
                for text in change.texts
            )

        return [each._replace(secret=True) if is_secret(each) else each for each in changes]

    def stream(self) -> MaskedStream:
        """A filter for bytes that arrive in pieces."""
        return MaskedStream(self)

    def _within(self, text: str) -> list[str]:
        return list(filter(text.__contains__, self._texts))

    def _safe_cut(self, text: str) -> int:
        """How much of `text` can be masked without knowing what follows."""
        cut = self._unfinished(text, 0)
        for secret in self._within(text) if cut < len(text) else ():
            across = text.find(secret, max(0, cut - len(secret) + 1), cut + len(secret) - 1)
            if across >= 0:
                cut = self._unfinished(text, across + len(secret))
        return cut

    def _unfinished(self, text: str, since: int) -> int:
        """Where the end of `text` starts to look like a secret that has not all arrived."""
        start = len(text)
        last = text[-1:]
        for secret in [secret for secret in self._texts if last in secret] if last else ():
            start = _beginning(text, secret, max(since, len(text) - len(secret) + 1), start)
        return start


def _beginning(text: str, secret: str, since: int, until: int) -> int:
    """The first place from which the rest of `text` begins `secret`, or else `until`."""
    # Where there is room, a longer needle spares a look at every place with the first character.
    for needle, at in (secret[:_NEEDLE], since), (secret[0], max(since, len(text) - _NEEDLE)):
        while (at := text.find(needle, at, until + len(needle) - 1)) >= 0:
            if secret.startswith(text[at:]):
                return at
            at += 1
    return until


def _forms(text: str) -> Iterator[str]:
    yield from (text, json.dumps(text)[1:-1], text.replace("'", "'\\''"))
    if not text.isascii():
        data = text.encode(errors="surrogatepass")
        yield re.sub(rb"[\x80-\xff]", lambda byte: b"\\%o" % byte[0][0], data).decode()


class MaskedStream:
    """Masks a stream, holding back only bytes that may be the start of a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._decoder = codecs.getincrementaldecoder(sys.getfilesystemencoding())("surrogateescape")
        self._held = ""

    def feed(self, data: bytes) -> bytes:
        """What can be passed on now."""
        self._secrets.sync()
        if not self._secrets:
            return data
        text = self._held + self._decoder.decode(data)
        cut = self._secrets._safe_cut(text)
        self._held = text[cut:]
        return os.fsencode(self._secrets.mask(text[:cut]))

    def flush(self) -> bytes:
        """The rest, once the stream has ended."""
        rest, self._held = self._held + self._decoder.decode(b"", final=True), ""
        return os.fsencode(self._secrets.mask(rest))
