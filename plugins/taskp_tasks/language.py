"""English and Japanese. The English text of a message is the key of its translation."""

from __future__ import annotations

from collections.abc import Mapping

LANGUAGES = ("en", "ja")


class Words:
    """Call it with an English text and the values of its `{fields}`."""

    def __init__(self, language: str) -> None:
        self.language = language

    def __call__(self, text: str, /, **values: object) -> str:
        if self.language == "ja":
            from taskp_tasks.japanese import JAPANESE

            text = JAPANESE.get(text, text)
        return text.format(**values)


ENGLISH = Words("en")


def language_of(env: Mapping[str, str]) -> str:
    """The language of the user's locale, if we speak it."""
    locale = next(filter(None, map(env.get, ("LC_ALL", "LC_MESSAGES", "LANG", "LANGUAGE"))), "")
    return "ja" if locale.lower().startswith("ja") else "en"
