"""Editing a JSON file in place, so that its layout and its other entries stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from taskp import JSON, ExitCode, Place, TaskpError
from taskp_tasks.language import ENGLISH, Words
from taskp_tasks.storage import BOM, line_end, read_exactly

_EMPTY = "{}\n"


class _Entry(NamedTuple):
    key: str | None
    start: int
    value: int
    end: int


class JsonFile:
    """A file that contains a JSON object. One that is missing or blank contains an empty object."""

    def __init__(self, path: Path, words: Words = ENGLISH) -> None:
        self.path = path
        self._words = _ = words
        text = read_exactly(path, code=ExitCode.CONFIG) if path.exists() else ""
        self.text = text if text.removeprefix(BOM).strip() else _EMPTY
        try:
            data = self.data
        except (ValueError, RecursionError) as error:
            reason, line = getattr(error, "msg", error), getattr(error, "lineno", 0)
            message = _("{name} is not valid JSON: {reason}", name=path.name, reason=reason)
            raise self._error(message, line) from None
        if not isinstance(data, dict):
            raise self._error(_("{name} must be a JSON object", name=path.name))

    @property
    def data(self) -> dict[str, JSON]:
        """What it now contains."""
        data: dict[str, JSON] = json.loads(self.text.removeprefix(BOM))
        return data

    def get(self, keys: Sequence[str], kind: type = object) -> JSON:
        """The value at a path of keys, or None. Raises TaskpError if it is of another kind."""
        holder = self.get(keys[:-1], dict) if keys[1:] else self.data
        value = (holder or {}).get(keys[-1])
        if value is None or isinstance(value, kind):
            return value
        _, name = self._words, ".".join(keys)
        if kind is list:
            raise self._error(_("{name} must be a JSON array", name=name))
        raise self._error(_("{name} must be a JSON object", name=name))

    def set(self, keys: Sequence[str], value: JSON) -> None:
        """Give a path of keys its value, adding the objects that lead to it."""
        if keys[1:] and self.get(keys[:-1], dict) is None:
            self.set(keys[:-1], {keys[-1]: value})
        elif entry := self._find(keys):
            if self.get(keys) != value:
                self._splice(entry.value, entry.end, self._dump(value, self._indent(entry.start)))
        else:
            self._add(self._opening(keys[:-1]), f"{json.dumps(keys[-1])}: ", value)

    def append(self, keys: Sequence[str], value: JSON) -> None:
        """Add a value to the array at a path of keys."""
        if self.get(keys, list) is None:
            self.set(keys, [value])
        else:
            self._add(self._opening(keys), "", value)

    def delete(self, key: str) -> None:
        """Remove a key of the outermost object."""
        while entry := self._find([key]):
            entries, close = self._entries(opening := self._opening([]))
            if at := entries.index(entry):
                self._splice(entries[at - 1].end, entry.end, "")
            elif entries[1:]:
                self._splice(entry.start, entries[1].start, "")
            else:
                self._splice(opening + 1, close, "")

    def _add(self, opening: int, label: str, value: JSON) -> None:
        entries, close = self._entries(opening)
        eol, outer = line_end(self.text), self._indent(opening)
        if not entries:
            inner = outer + self._step
            entry = label + self._dump(value, inner)
            self._splice(opening + 1, close, f"{eol}{inner}{entry}{eol}{outer}")
        elif "\n" in self.text[opening:close]:
            inner, end = self._indent(entries[-1].start), entries[-1].end
            self._splice(end, end, f",{eol}{inner}{label}{self._dump(value, inner)}")
        else:
            end = entries[-1].end
            self._splice(end, end, f", {label}{json.dumps(value, ensure_ascii=False)}")

    def _find(self, keys: Sequence[str]) -> _Entry | None:
        # Of two entries with one key, every reader takes the last.
        entries, _ = self._entries(self._opening(keys[:-1]))
        return next((entry for entry in reversed(entries) if entry.key == keys[-1]), None)

    def _opening(self, keys: Sequence[str]) -> int:
        entry = self._find(keys) if keys else None
        return entry.value if entry else self.text.index("{")

    def _entries(self, opening: int) -> tuple[list[_Entry], int]:
        """The entries of the object or array that opens there, and where it closes."""
        decode, entries = json.JSONDecoder().raw_decode, []
        at = self._skip(opening + 1)
        while self.text[at] not in "]}":
            key, value = None, at
            if self.text[opening] == "{":
                key, after_key = decode(self.text, at)
                value = self._skip(after_key)
            entries.append(_Entry(key, at, value, decode(self.text, value)[1]))
            at = self._skip(entries[-1].end)
        return entries, at

    def _skip(self, at: int) -> int:
        while self.text[at] in " \t\r\n,:":
            at += 1
        return at

    def _indent(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    @property
    def _step(self) -> str:
        found = re.search(r"\n([ \t]+)\S", self.text)
        return found[1] if found else "  "

    def _dump(self, value: JSON, indent: str) -> str:
        text = json.dumps(value, ensure_ascii=False, indent=self._step)
        return text.replace("\n", line_end(self.text) + indent)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _error(self, message: str, line: int = 0) -> TaskpError:
        hint = self._words("fix the file and try again; it was not changed.")
        place = Place(str(self.path), line)
        return TaskpError(message, code=ExitCode.CONFIG, place=place, hint=hint)
