"""The `[languages]` table of config.toml."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class LanguageEntry:
    """One `[languages.NAME]` table. For a known language, what is left out stays as it is."""

    command: list[str] | None = None
    """The interpreter."""
    arguments: list[str] | None = None
    """What follows it, with `{file}`, `{code}` or `{skill}`. By default, the script's file."""
    prelude: str | None = None
    """One line of code that reads the JSON file `$TASKP_INPUTS` into `inputs`."""
    suffix: str | None = None
    """The ending of the script's file, such as `.rb`."""


Languages = dict[str, LanguageEntry]
