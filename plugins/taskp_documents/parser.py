"""Parsing a document into the plain JSON that the cache contains."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from taskp import JSON, ExitCode, Place, Problem, TaskpError, is_secret_name
from taskp_documents.attributes import Attributes, parse_info
from taskp_documents.commands import SESSIONS, SHELLS, Command, has_prompts, read_fence
from taskp_documents.placeholders import Piece, input_name, read_script
from taskp_documents.sections import anchors, document_blocks, frontmatter, section_lines
from taskp_documents.shells import leaves_shell, opens_shell
from taskp_documents.source import template_text
from taskp_markdown.blocks import Block

TITLE_LIMIT = 70
_USUAL = ("HOME", "USER")
"""They are set nearly everywhere, so they are not listed as inputs."""
# A chain of actions, as opposed to a test that guards one, or a block that contains one.
_CHAIN = re.compile(
    r"(?:\s*+#.*\n)*+\s*+(?![\[({!]|\S+ ?\(\)"
    r"|(?:test|command|type|which|hash|p?grep|if|for|while|until|case|function)\s)"
    r"(?:[^\n]|\\\n)*&&"
)
# What does not carry on to the next step.
_ONE_PROCESS = re.compile(
    r"\b(?:trap|set|shopt|exec|pushd|umask|wait)\b|\$[?!]|(?<![&>])&\s*$", re.M
)
_CWD = re.compile(r"""^cwd:[ \t]*["']?([^\n"'#]*[^\s"'#])""", re.M)


@dataclass
class Chunk:
    """The commands of a fence that run in one shell. Most fences are one chunk."""

    fence: Block
    attributes: Attributes
    line: int
    text: str
    role: Literal["", "opens", "leaves"] = ""
    shell: str = ""
    """The command that opened the other shell in which it belongs."""
    lines: Sequence[int] = ()
    """The file's line for each of its own, which leave out the sample output."""
    info: str = ""
    """For a step that is not a shell script, its info string."""


@dataclass
class LeftOut:
    """The lines at which something that may be a command is skipped."""

    output: list[int]
    unclosed: list[int]


def parse_document(text: str, path: Path, heading: str) -> JSON:
    """The fields of the skill, a description of each script, and the problems."""
    lines = text.split("\n")
    found = document_blocks(text)
    anchor, section = section_lines(text, found, heading, str(path))
    left_out = LeftOut([], [])
    try:
        chunks = [c for c in _chunks(text, lines, found, path, left_out) if c.line - 1 in section]
        scripts = list(_scripts(chunks, lines, section.start))
    except RecursionError:
        message = "a command is nested too deeply"
        raise TaskpError(message, code=ExitCode.INVALID, place=Place(str(path))) from None
    titles = (block.text for block in anchors(found).values() if block.start in section)
    return {
        "anchor": f"#{anchor}" if heading else "",
        "description": next(titles, ""),
        "body": _body(chunks, scripts),
        "scripts": scripts,
        "inputs": _inputs(scripts),
        "problems": list(_problems(scripts, left_out, section, str(path))),
    }


def describe_script(text: str, known: Collection[str] = ()) -> dict[str, JSON]:
    """What a walk needs to know of a shell script."""
    script = read_script(text, known)
    programs = {command.words[0] for command in script.outline.commands if command.words}
    return {
        "title": _title(text),
        "pieces": script.pieces,
        "reads": script.reads,
        "sets": script.outline.sets,
        "sources": not programs.isdisjoint(("source", ".", "eval")),
    }


def fence_text(info: str, text: str) -> str:
    """A fence that no line of `text` can close."""
    sign = "~" if "`" in info else "`"
    longest = max(map(len, re.findall(sign + "{3,}", text)), default=2)
    marker = sign * (longest + 1)
    return f"{marker}{info}\n{text}{marker}\n"


def _chunks(
    text: str, lines: Sequence[str], found: Sequence[Block], path: Path, left_out: LeftOut
) -> Iterator[Chunk]:
    start = _CWD.search(frontmatter(text))
    folder = Path(os.path.normpath(path.parent / start[1])) if start else path.parent
    fences = [
        (b, parse_info(b.marker, folder)) for b in found if b.kind == "fence" and not b.quoted
    ]
    # An author who writes prompts in one `console` fence shows output in those that have none.
    writes_prompts = any(a.language in SESSIONS and has_prompts(b.text) for b, a in fences)
    shells: list[str] = []
    ids: set[str | None] = set()
    done = 0
    for fence, attributes in fences:
        prose, done = "\n".join(lines[max(done, fence.start - 4) : fence.start]), fence.end
        language, own, first = attributes.language, attributes.own, fence.start + 2
        is_declared = bool(own) or attributes.excluded
        if attributes.ignored:
            continue
        if not fence.closed:
            left_out.unclosed += [first - 1] if language in (*SHELLS, *SESSIONS) else []
            continue
        if "manual" in own or (fence.is_step and language not in SHELLS):
            yield Chunk(fence, attributes, first - 1, fence.text, info=fence.marker)
            continue
        commands, doubtful = read_fence(
            language, fence.text, prose, is_declared=is_declared, writes_prompts=writes_prompts
        )
        left_out.output += [first + line for line in doubtful]
        if start:
            own.setdefault("cwd", str(folder))
        for chunk in _split(fence, attributes, commands, shells):
            if own.get("id") in ids:
                chunk.attributes = attributes._replace(own={k: own[k] for k in own if k != "id"})
            ids.add(own.get("id"))
            yield chunk


def _split(
    fence: Block, attributes: Attributes, commands: Sequence[Command], shells: list[str]
) -> Iterator[Chunk]:
    """A command that opens or leaves a shell is a chunk by itself. `shells` are those now open.

    A chunk also ends after `a && b`, since bash goes on to the next line when `a` fails.
    """
    waiting: list[Command] = []
    is_divisible = not (attributes.own or any(_ONE_PROCESS.search(c.text) for c in commands))

    def flush(role: Literal["", "opens", "leaves"] = "") -> Iterator[Chunk]:
        if waiting:
            line = fence.start + 1 + (waiting[0] is not commands[0]) * (waiting[0].line + 1)
            text = "".join(command.text for command in waiting).lstrip("\n")
            lines = [fence.start + 2 + at + n for at, t in waiting for n in range(t.count("\n"))]
            shell = shells[-1] if shells else ""
            yield Chunk(fence, attributes, line, text, role, shell, lines[-text.count("\n") :])
        waiting.clear()

    for command in commands:
        opens = opens_shell(command.text)
        if opens or (shells and leaves_shell(command.text)):
            yield from flush()
            waiting.append(command)
            yield from flush("opens" if opens else "leaves")
            shells[-1:] = [*shells[-1:], _title(command.text)] if opens else []
        else:
            waiting.append(command)
            if is_divisible and _CHAIN.match(command.text) and "||" not in command.text:
                yield from flush()
    yield from flush()


def _scripts(chunks: Sequence[Chunk], lines: Sequence[str], done: int) -> Iterator[JSON]:
    # A here-document may use a placeholder that only a later command shows to be one.
    with_brackets = (chunk.text for chunk in chunks if ">" in chunk.text and not chunk.info)
    has_heredoc = any("<<" in chunk.text for chunk in chunks)
    known = {p.name for text in with_brackets if has_heredoc for p in read_script(text).pieces}
    assigned: set[str] = set()
    for chunk in chunks:
        if chunk.info:
            script = describe_script("") | {"title": _title(chunk.text)}
            script["pieces"] = [Piece(chunk.text)]
        else:
            script = describe_script(chunk.text, known)
        script["reads"] = [name for name in script["reads"] if name.isupper() or name in assigned]
        script["unset"] = [
            name for name in script["reads"] if name not in assigned and name not in _USUAL
        ]
        assigned.update(script["sets"])
        yield script | {
            "line": chunk.line,
            "lines": chunk.lines,
            "fence": chunk.fence.start,
            "prose": "\n".join(lines[done : chunk.fence.start]).strip("\n"),
            "info": chunk.info or f"bash{chunk.attributes.written()}",
            "is_undo": "undo" in chunk.attributes.own,
            "capture": chunk.attributes.own.get("capture"),
            "excluded": chunk.attributes.excluded,
            "role": chunk.role,
            "shell": chunk.shell,
        }
        done = chunk.fence.end


def _inputs(scripts: Sequence[JSON]) -> list[JSON]:
    """An input for each placeholder and unset variable. A capture fills its namesake."""
    captures = {input_name(s["capture"]): s["capture"] for s in scripts if s["capture"]}
    inputs: dict[str, JSON] = {}
    for script in scripts:
        written = [piece.text for piece in script["pieces"] if piece.name]
        for text in [*written, *(f"${name}" for name in script["unset"])]:
            if (name := input_name(text)) and name not in captures:
                kind = "password" if is_secret_name(name) else "text"
                spec = {"name": name, "type": kind, "message": text, "line": script["line"]}
                inputs.setdefault(name, spec)
    return list(inputs.values())


def _body(chunks: Sequence[Chunk], scripts: Sequence[JSON]) -> str:
    """The fences alone, each on its own line where there is room, so that errors name that."""
    captures = {input_name(s["capture"]): s["capture"] for s in scripts if s["capture"]}
    body, count = [], 0
    for chunk, script in zip(chunks, scripts, strict=True):
        script["pieces"] = [Piece(text, captures.get(n, n)) for text, n in script["pieces"]]
        body.append(
            "\n" * (chunk.line - 1 - count)
            + fence_text(script["info"], template_text(script["pieces"]))
        )
        count += body[-1].count("\n")
    return "".join(body)


def _title(text: str) -> str:
    """The first command. Titles are recorded, and a variable's value never is."""
    lines = (line.strip() for line in text.split("\n"))
    first = next((line for line in lines if line.strip("{( ") and not line.startswith("#")), "")
    first = re.sub(r"((?:^|[;&] *|\bexport )\w+=).*", r"\1...", first[:200]).removesuffix(" \\")
    return first if len(first) <= TITLE_LIMIT else f"{first[: TITLE_LIMIT - 3]}..."


def _problems(
    scripts: Sequence[JSON], left_out: LeftOut, section: range, path: str
) -> Iterator[Problem]:
    is_empty = all(script["is_undo"] for script in scripts)
    for line in (line for line in left_out.unclosed if line - 1 in section):
        message = f"the fence at line {line} is never closed, so it does not run"
        yield Problem(message, Place(path, line), None, "error" if is_empty else "warning", True)
    if is_empty:
        hint = "a command is in a fence tagged bash or sh, or follows a `$ ` prompt in any fence."
        yield Problem("there is no command to run", Place(path), hint)
    if lines := [line for line in left_out.output if line - 1 in section]:
        listed = ", ".join(map(str, lines[:10])) + (", ..." if len(lines) > 10 else "")
        message = (
            f"the text at line {listed} is treated as sample output or a comment, and does not run"
        )
        hint = "write `$ ` before each command in its fence."
        yield Problem(message, Place(path, lines[0]), hint, "warning", at_run=True)
