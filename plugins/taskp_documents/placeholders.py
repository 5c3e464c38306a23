"""Finding the values that a script leaves to its reader: `<placeholders>` and unset variables."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from taskp import Slot, fold_name
from taskp.shell import Outline, outline

_CANDIDATE = re.compile(r"(?<![<\\?])(?<!\?P)<([^\W\d_](?:[\w .,/@:|-]{0,80}?[\w.])?)>")
_TAGS = re.compile(
    r"html|head|body|title|div|span|p|a|b|i|em|br|hr|img|[uo]l|li|pre|script|h[1-6]|t[dhr]|none|nil"
)
_SETTING = re.compile(r"""[\w.-][ \t]*[:=][ \t]*["']?$""")
_SHELLS_OWN = re.compile(
    r"BASH\w*|ZSH_\w+|COMP\w+|HIST\w+|TASKP_\w+|E?UID|PPID|(OLD)?PWD|S?RANDOM|SECONDS|LINENO|IFS"
    r"|OPT(ARG|IND)|REPLY|PIPESTATUS|FUNCNAME|HOSTNAME|(OS|HOST|MACH)TYPE|SHELL|SHLVL|PATH|PS[1-4]"
    r"|EPOCH\w+|GROUPS|COLUMNS|LINES"
)


class Piece(NamedTuple):
    """A stretch of a script as written. For a placeholder, `name` is its input."""

    text: str
    name: str = ""


class Script(NamedTuple):
    """A script in pieces, and what it does."""

    pieces: list[Piece]
    outline: Outline

    @property
    def reads(self) -> list[str]:
        """The variables that it counts on. One that it tests for may be empty."""
        text = "".join(piece.text for piece in self.pieces)
        tested = set(re.findall(r"""\s-[zn]\s+"?\$\{?(\w+)""", text))
        names = self.outline.reads
        return [name for name in names if name not in tested and not _SHELLS_OWN.fullmatch(name)]


def input_name(written: str) -> str:
    """One name for `<Pod name>`, `<pod-name>` and `$POD_NAME`."""
    return re.sub(r"[\W_]+", "_", fold_name(written)).strip("_")


def read_script(text: str, known: Collection[str] = ()) -> Script:
    """A script's placeholders. `known` are those of the document's other scripts."""
    candidates = list(_CANDIDATE.finditer(text))
    if candidates:
        closed = set(re.findall(r"</([\w:-]+)>", text))
        quoting = _outline(_pieces(text, candidates)).quoting
        pairs = list(zip(candidates, quoting, strict=True))
        words = [found for found, q in pairs if _in_command(found, q, closed)]
        here = {input_name(found[1]) for found in words}
        words += [
            found
            for found, q in pairs
            if q in ("heredoc", "verbatim") and found[1] not in closed
            if _is_setting(found) or input_name(found[1]) in here or input_name(found[1]) in known
        ]
        candidates = sorted(words, key=re.Match.start)
    pieces = _pieces(text, candidates)
    return Script(pieces, _outline(pieces))


def _in_command(found: re.Match[str], quoting: str, closed: Collection[str]) -> bool:
    name, text = found[1], found.string
    before = text[max(0, found.start() - 40) : found.start()]
    after = text[found.end() : found.end() + 2]
    if quoting == "bare":
        # As in `sort <in>out`, `sort <in.txt>/tmp/out` and `sort <in 2>log`.
        goes_on = re.match(r"[^\W_]|>|&\d", after)
        redirects = goes_on or ("." in name and after[:1] == "/")
        return not (before[-1:].isspace() and redirects) and not re.search(r" [12]$", name)
    if quoting not in ("double", "single", "ansi", "replacement"):
        return False
    tag = name.split()[0]
    is_markup = tag in closed or (
        _TAGS.fullmatch(name) and not re.search(rf"-{tag}.{{1,2}}$", before)
    )
    # As in `List<String>`, `a<b and c>d` and `Ann <ann@example.com>`.
    is_syntax = re.search(r"[^\W_]{2}$", before) or (" " in name and after[:1].isalnum())
    return not (is_markup or is_syntax or re.search(r"@.*\.|://", name))


def _is_setting(found: re.Match[str]) -> bool:
    """Whether it is the whole value on a line such as `password: <password>`."""
    before = found.string[max(0, found.start() - 40) : found.start()]
    after = found.string[found.end() : found.end() + 3]
    is_whole = _SETTING.search(before) and re.match(r"""["']?,?\n""", after)
    return bool(is_whole) and not _TAGS.fullmatch(found[1]) and "@" not in found[1]


def _pieces(text: str, placeholders: list[re.Match[str]]) -> list[Piece]:
    pieces, at = [], 0
    for found in placeholders:
        pieces += [Piece(text[at : found.start()]), Piece(found[0], input_name(found[1]))]
        at = found.end()
    return [*pieces, Piece(text[at:])]


def _outline(pieces: list[Piece]) -> Outline:
    return outline([Slot(name, text) if name else text for text, name in pieces])
