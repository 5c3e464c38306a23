"""Gives each step a template of its own: its text, inside the tags of the prose around it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from jinja2 import TemplateSyntaxError

from taskp import Compiled, ExitCode, Place, Segment, TaskpError
from taskp_jinja.programs import START, program
from taskp_jinja.sandbox import SANDBOX, protect

_BLOCKS = frozenset({"autoescape", "call", "filter", "for", "if", "macro", "set", "with"})
# With no call in it, an assignment can change nothing but its variable.
_PLAIN_SET = re.compile(r"\{%[-+]?\s*set\s+([A-Za-z_]\w*)\s*=[^(]*", re.ASCII)
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_SYNTAX_HINT = "to keep braces as text, put them between {% raw %} and {% endraw %}."


class _Piece(NamedTuple):
    """A tag with its keyword, or the text between two tags."""

    line: int
    source: str
    keyword: str = ""
    opens: bool = False


def compile_jinja(segments: Sequence[Segment], path: str) -> list[Compiled]:
    """One result for each kept segment. Raises TaskpError."""
    prose: list[_Piece] = []
    # What of the prose so far a step depends on: definitions, and the conditions around it.
    carried: list[_Piece] = []
    open_blocks: list[int] = []
    results: list[Compiled] = []
    for segment in segments:
        if "\0" in segment.text:
            raise _refusal("the text holds a NUL byte", Place(path, segment.line), "remove it.")
        text = protect(segment.text)
        with _located(path, segment.line - 1):
            # Jinja overlooks a comment or raw block that opens at the very end of a text.
            pieces = [] if segment.keep else list(_pieces(f"{text} ", segment.line))
            if segment.keep:
                SANDBOX.parse(f"{text} ")
        prose += pieces
        for piece in pieces:
            _carry(piece, carried, open_blocks)
        if not segment.keep:
            continue
        for block in (carried[at] for at in open_blocks if carried[at].keyword != "if"):
            raise _refusal(
                f"{{% {block.keyword} %}} cannot enclose a step; only {{% if %}} can",
                Place(path, block.line),
                "steps are fixed before a run starts, so put the block inside one fence.",
            )
        step = _Piece(segment.line, f"{{{{ {START} }}}}{text}")
        code = [*_needed(carried, step), *[_Piece(0, "\n{% endif %}")] * len(open_blocks)]
        with _located(path):
            names = program(assemble(code)).names
        setting = "".join(piece.source for piece in code if piece is not step)
        results.append(Compiled([list(piece[:2]) for piece in code], names, setting=setting))
    with _located(path):
        mentions = program(assemble(prose)).names
    return [results[0]._replace(mentions=mentions), *results[1:]] if results else []


def assemble(pieces: Sequence[Sequence[Any]]) -> str:
    """One source in which each piece, a line number and a text, is on its line of the file."""
    texts: list[str] = []
    reached = 1
    for line, source, *_ in pieces:
        texts.append("\n" * (line - reached) + source)
        reached += texts[-1].count("\n")
    return "".join(texts)


def _pieces(text: str, first_line: int) -> Iterator[_Piece]:
    tag: list[tuple[str, str]] = []
    start = 0
    for line, kind, source in SANDBOX.lex(text):
        if kind != "block_begin" and not tag:
            yield _Piece(first_line + line - 1, source)
            continue
        start = start if tag else line
        tag.append((kind, source))
        if kind == "block_end":
            keyword = next((source for kind, source in tag if kind == "name"), "")
            assigns = keyword == "set" and ("operator", "=") in tag
            whole = "".join(source for _, source in tag)
            yield _Piece(first_line + start - 1, whole, keyword, keyword in _BLOCKS and not assigns)
            tag = []
    if tag:
        raise TemplateSyntaxError("this tag is never closed", start)


def _carry(piece: _Piece, carried: list[_Piece], open_blocks: list[int]) -> None:
    defining = any(carried[at].keyword in ("macro", "set") for at in open_blocks)
    if piece.keyword or defining:
        carried.append(piece)
    if piece.opens:
        open_blocks.append(len(carried) - 1)
    elif piece.keyword.startswith("end") and open_blocks:
        start = open_blocks.pop()
        if not defining and not any(p.keyword in ("macro", "set") for p in carried[start:]):
            del carried[start:]


def _needed(carried: Sequence[_Piece], step: _Piece) -> list[_Piece]:
    """The pieces and the step, less the assignments that nothing there reads.

    Otherwise each step would compile every assignment above it.
    """
    plain: dict[int, str] = {}
    depth = 0
    for at, piece in enumerate(carried):
        depth += piece.opens - piece.keyword.startswith("end")
        # In a macro it may read a later variable, and its place shapes the text around it.
        if not depth and (match := _PLAIN_SET.fullmatch(piece.source)):
            plain[at] = match[1]
    always = [step, *(piece for at, piece in enumerate(carried) if at not in plain)]
    words = {word for piece in always for word in _WORD.findall(piece.source)}
    kept = [step]
    for at in reversed(range(len(carried))):
        if at not in plain or plain[at] in words:
            kept.append(carried[at])
            words.update(_WORD.findall(carried[at].source))
    return kept[::-1]


@contextmanager
def _located(path: str, lines_above: int = 0) -> Iterator[None]:
    try:
        yield
    except TemplateSyntaxError as error:
        place = Place(path, lines_above + error.lineno)
        raise _refusal(f"jinja: {error.message}", place, _SYNTAX_HINT) from None
    except (RecursionError, SyntaxError):
        message = "jinja: the template is nested too deeply"
        raise _refusal(message, Place(path), "split it into several steps.") from None


def _refusal(message: str, place: Place, hint: str) -> TaskpError:
    return TaskpError(message, code=ExitCode.INVALID, place=place, hint=hint)
