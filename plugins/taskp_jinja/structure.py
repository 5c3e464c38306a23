"""Gives each step a template of its own: its text, inside the tags of the prose around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from jinja2 import TemplateSyntaxError

from taskp import Compiled, ExitCode, Place, Segment, TaskpError
from taskp_jinja.programs import START, program
from taskp_jinja.sandbox import SANDBOX, protect

_BLOCKS = frozenset({"autoescape", "call", "filter", "for", "if", "macro", "set", "with"})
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
        code = [*carried, step, *[_Piece(0, "\n{% endif %}")] * len(open_blocks)]
        with _located(path):
            names = program(assemble(code)).names
        results.append(Compiled([list(piece[:2]) for piece in code], names))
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
