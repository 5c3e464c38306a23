"""The info string of a fence: runme's attributes, taskp's, and others' to pass over."""

from __future__ import annotations

import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskp_template.attributes import SWITCHES, VALUED

_WORD = re.compile(r"""([\w-]++)(?:=(?:"([^"]*)"|'([^']*)'|([^\s}]*)))?|"[^"]*"|'[^']*'""")
_SHELL = re.compile(r"(?:^|[/ ])(?:ba|z|k|da)?sh(?:$| )")


class Attributes(NamedTuple):
    """What an info string says."""

    language: str
    own: dict[str, str | None]
    """taskp's attributes, with runme's `name` as `id`. A switch has None."""
    ignored: bool
    excluded: bool
    """It runs only when `--only` names it."""

    def written(self) -> str:
        """`own`, as a SKILL.md spells it."""
        pairs = self.own.items()
        return "".join(f" {k}" if v is None else f" {k}={shlex.quote(v)}" for k, v in pairs)


def parse_info(info: str, folder: Path) -> Attributes:
    """The attributes in an info string. runme's `cwd` is relative to `folder`."""
    language, rest = re.findall(r"^\{?\.?([\w+-]*)(.*)", info)[0]
    plain, brace, braced = rest.partition("{")
    own = {name: value for name, value in _words(plain).items() if name in (*SWITCHES, *VALUED)}
    runme = _words(plain) | (inner := _json(brace + braced) or _words(braced))
    # runme gives every fence an `id` of its own, which nobody would type.
    own |= {k: v for k, v in inner.items() if k != "id" and k in (*SWITCHES, *VALUED)}
    for name in own.keys() & SWITCHES:
        if own[name] in ("true", "false") and own.pop(name) == "true":
            own[name] = None
    if cwd := inner.get("cwd"):
        own["cwd"] = cwd if cwd.startswith("~") else os.path.normpath(folder / cwd)
    if label := own.pop("id", None) or runme.get("name"):
        own["id"] = re.sub(r"^(?=[\d.-])", "_", re.sub(r"[^\w.-]+", "-", label))
    is_foreign = not _SHELL.search(runme.get("interpreter") or "sh")
    return Attributes(
        language.lower(),
        own,
        "skip" in own or is_foreign or runme.get("ignore", "") in (None, "true"),
        runme.get("excludefromrunall", "") in (None, "true"),
    )


def _words(text: str) -> dict[str, str | None]:
    words: dict[str, str | None] = {}
    for word in _WORD.finditer(text):
        if word[1]:
            value = "".join(word.groups("")[1:])
            words[word[1].lower()] = _plain(value) if "=" in word[0] else None
    return words


def _json(text: str) -> dict[str, str | None]:
    with suppress(ValueError, RecursionError):
        return {name.lower(): _plain(str(value)) for name, value in json.loads(text).items()}
    return {}


def _plain(value: str) -> str:
    return value.lower() if value.lower() in ("true", "false") else " ".join(value.splitlines())
