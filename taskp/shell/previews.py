"""Shows a script to a person, with its values written in place."""

from __future__ import annotations

import re
import shlex

from taskp.shell.binding import delivered
from taskp.shell.parser.escapes import escape_backticks, escape_heredoc, quote_ansi
from taskp.shell.parser.nodes import SLOT, Site
from taskp.slots import MASK, Parts, Slot, plain_text

_LONGEST = 2000


def preview(parts: Parts) -> str:
    """Bash that does what the bound script does, but for masked secrets and shortened values.

    A value that cannot be shown faithfully in place, such as one with control characters, is
    assigned to a variable on a line above. A value that `bind` refuses is shown like any other.
    """
    if all(isinstance(part, str) for part in parts):
        return plain_text(parts)
    from taskp.shell.safety.analysis import analyse, marked, reference

    text, slots = marked([_shown(part) if isinstance(part, Slot) else part for part in parts])
    if not slots:
        return text
    analysis = analyse(text, slots, unquote_heredocs=False)
    sites, delimiters = analysis.found.sites, analysis.found.delimiters
    apart = {n for n, slot in enumerate(slots) if not _fits(delivered(slot), sites[n], delimiters)}
    if any(sites[number].quoting == "verbatim" for number in apart):
        analysis = analyse(text, slots)
    assignments: list[str] = []

    def fill(match: re.Match[str]) -> str:
        number = int(match[1])
        slot, site = slots[number], analysis.found.sites[number]
        if site.quoting in ("comment", "inline"):
            return delivered(slot) if delivered(slot).isprintable() else quote_ansi(slot.text)
        split = slot.binding == "words" and site.quoting == "bare"
        if number in apart:
            name = f"_value{len(assignments) + 1}"
            value = f"({' '.join(map(quote_ansi, slot.text.split()))})" if split else ""
            assignments.append(f"{name}={value or quote_ansi(delivered(slot))}\n")
            return f'"${{{name}[@]}}"' if split else reference(name, site.quoting)
        before = match.string[max(0, match.start() - 80) : match.start()]
        shown = _in_place(slot, site, before, split)
        for _ in range(site.backticks):
            shown = escape_backticks(shown)
        return shown

    body = SLOT.sub(fill, analysis.text)
    return "".join(assignments) + body


def _shown(slot: Slot) -> Slot:
    if slot.secret:
        return slot._replace(text=MASK, binding="raw" if slot.binding == "raw" else "word")
    # Code is shown whole: nobody can approve what they cannot see.
    if len(slot.text) > _LONGEST and slot.binding != "raw":
        return slot._replace(text=f"{slot.text[:200]}... [{len(slot.text):,} characters in all]")
    return slot


def _fits(value: str, site: Site, delimiters: set[str]) -> bool:
    if not value.replace("\n", "").replace("\t", "").isprintable():
        return False
    if site.in_braces and re.search(r"""[}"'\\&/]""", value):
        return False
    if not site.fragile:
        return True
    lines = value.split("\n")
    return not any(line.startswith("\t") or line in delimiters for line in lines)


def _in_place(slot: Slot, site: Site, before: str, split: bool) -> str:
    value = delivered(slot)
    # After `$name`, a value's first letters would lengthen the name.
    glued = bool(re.search(r"\$\w+$", before))
    if site.quoting in ("bare", "replacement"):
        if slot.secret:
            return value
        words = slot.text.split() if split else [value]
        return ("''" if glued else "") + " ".join(map(shlex.quote, words))
    if site.quoting == "single":
        return value.replace("'", "'\\''")
    if site.quoting == "ansi":
        return value.replace("\\", "\\\\").replace("'", "\\'")
    if site.quoting == "double":
        return ('""' if glued else "") + escape_heredoc(value).replace('"', '\\"')
    return value if site.quoting == "verbatim" else ("$()" if glued else "") + escape_heredoc(value)
