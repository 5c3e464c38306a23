"""From a file or a stream to rows, in whichever of the two formats it is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import TextIO

from taskp import Skill, TaskpError, Workspace, input_type
from taskp_batch.columns import Columns
from taskp_batch.csv_rows import read_csv
from taskp_batch.json_rows import read_json_lines
from taskp_batch.rows import Faults, Rows

STDIN = "-"
LINE_LIMIT = 20_000_000
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
# Also below a comment or a fence, so that the error is about that line.
_JSON = re.compile(r'((#|//|```).*[\r\n])?\s*(\{|\[\s*[]{\["])')


def secret_inputs(workspace: Workspace, skill: Skill) -> set[str]:
    """The names of the skill's passwords."""
    return {spec.name for spec in skill.inputs if input_type(workspace, spec).secret}


def read_rows(workspace: Workspace, skill: Skill, source: str) -> Rows:
    """The rows in a file, or on stdin. The caller closes them. Raises TaskpError."""
    path = workspace.cwd / source
    if source.startswith("~/"):
        path = workspace.home / source[2:]
    name = "stdin" if source == STDIN else path.name
    with ExitStack() as on_failure:
        try:
            # /dev/stdin passes for the file that is redirected to it, but will not be that later.
            lasts = (
                source != STDIN and path.is_file() and not source.startswith(("/dev/", "/proc/"))
            )
            quotable = not secret_inputs(workspace, skill)
            rows = Rows(name, path if lasts else None, quotable=quotable)
            on_failure.callback(rows.close)
            with open(
                0 if source == STDIN else path,
                encoding="utf-8-sig",
                errors="surrogateescape",
                newline="",  # A line end inside a quoted cell is data.
                closefd=source != STDIN,
            ) as file:
                _read(workspace, skill, _lines(file, rows), rows)
        except OSError as error:
            shown = name if source == STDIN else source
            raise TaskpError(f"cannot read {shown}: {str(error.strerror).lower()}") from None
        on_failure.pop_all()
    return rows


def _read(workspace: Workspace, skill: Skill, lines: Iterator[str], rows: Rows) -> None:
    first = next(((at, line) for at, line in enumerate(lines, 1) if line.strip()), None)
    if first is None:
        raise TaskpError(f"{rows.name} is empty")
    start, head = first[0], [first[1], *islice(lines, 1)]
    faults = Faults(rows)
    read = read_json_lines if _JSON.match("".join(head)) else read_csv
    read(chain(head, lines), start, Columns(workspace, skill, rows, faults))
    faults.raise_any()


def _lines(file: TextIO, rows: Rows) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(LINE_LIMIT + 1), ""), 1):
        if _NOT_TEXT.search(line):
            raise TaskpError(
                f"{rows.name} is not UTF-8 text",
                place=rows.place(number)._replace(line=0) if "\0" in line else rows.place(number),
                hint='save it with the encoding UTF-8; a spreadsheet calls that "CSV UTF-8".',
            )
        if len(line) > LINE_LIMIT:
            message = f"line {number} of {rows.name} is longer than the limit of 20 MB"
            raise TaskpError(message, hint="pass the path of a file in place of its content.")
        yield line.removeprefix("\ufeff")  # Files that were joined with `cat` each bring a BOM.
