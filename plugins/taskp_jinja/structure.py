"""Gives each step a template of its own: its text, inside the tags of the prose around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from jinja2 import TemplateSyntaxError

from taskp import Compiled, ExitCode, Place, Segment, TaskpError
from taskp_jinja.programs import START, program
from taskp_jinja.prose import Piece, Prose
from taskp_jinja.sandbox import SANDBOX, protect

_BLOCKS = frozenset({"autoescape", "call", "filter", "for", "if", "macro", "set", "with"})
_SYNTAX_HINT = "to keep braces as text, put them between {% raw %} and {% endraw %}."


def compile_jinja(segments: Sequence[Segment], path: str) -> list[Compiled]:
    """One result for each kept segment. Raises TaskpError."""
    all_prose: list[Piece] = []
    prose = Prose()
    results: list[Compiled] = []
    for segment in segments:
        if "\0" in segment.text:
            raise _refusal("the text contains a NUL byte", Place(path, segment.line), "remove it.")
        text = protect(segment.text)
        with _located(path, segment.line - 1):
            # Jinja overlooks a comment or raw block that opens at the very end of a text.
            pieces = [] if segment.keep else list(_pieces(f"{text} ", segment.line))
            if segment.keep:
                SANDBOX.parse(f"{text} ")
        all_prose += pieces
        for piece in pieces:
            prose.add(piece)
        if not segment.keep:
            continue
        for block in (tag for tag in prose.open_tags if tag.keyword != "if"):
            raise _refusal(
                f"{{% {block.keyword} %}} cannot enclose a step; only {{% if %}} can",
                Place(path, block.line),
                "steps are fixed before a run starts, so put the block inside one fence.",
            )
        step = Piece(segment.line, f"{{{{ {START} }}}}{text}")
        code = [*prose.needed_by(step), step, *[Piece(0, "\n{% endif %}")] * len(prose.open_tags)]
        with _located(path):
            names = program(code).names
        setting = "".join(piece.source for piece in code if piece is not step)
        # A random choice goes by its line, so a resume must notice if that has moved.
        if "random" in setting:
            setting += str([piece.line for piece in code if piece is not step])
        results.append(Compiled([list(piece[:2]) for piece in code], names, setting=setting))
    with _located(path):
        mentions = program(all_prose).names
    return [results[0]._replace(mentions=mentions), *results[1:]] if results else []


def _pieces(text: str, first_line: int) -> Iterator[Piece]:
    tag: list[tuple[str, str]] = []
    start = 0
    for line, kind, source in SANDBOX.lex(text):
        if kind != "block_begin" and not tag:
            yield Piece(first_line + line - 1, source)
            continue
        start = start if tag else line
        tag.append((kind, source))
        if kind == "block_end":
            keyword = next((source for kind, source in tag if kind == "name"), "")
            assigns = keyword == "set" and ("operator", "=") in tag
            whole = "".join(source for _, source in tag)
            yield Piece(first_line + start - 1, whole, keyword, keyword in _BLOCKS and not assigns)
            tag = []
    if tag:
        raise TemplateSyntaxError("this tag is never closed", start)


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
