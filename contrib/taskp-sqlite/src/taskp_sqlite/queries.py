"""The tool and the context source: which file may be read, and how much of it."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from taskp import JSON, Parts, Run, TaskpError, plain_text
from taskp.process import Streams, run_process
from taskp.tools import RESULT_LIMIT, ToolContext
from taskp_sqlite.binding import bind
from taskp_tools.access import permit

CONTEXT_LIMIT = 2_000_000
READER = Path(__file__).with_name("reader.py")


def sql(
    context: ToolContext,
    database: str,
    query: str,
    parameters: list[str | int | float] | None = None,
) -> str:
    """Run one read-only query on a SQLite file. Gives the columns, then a JSON array for each row.

    `SELECT sql FROM sqlite_schema` shows the tables.

    Args:
        database: The path of the file.
        query: One SELECT statement.
        parameters: A value for each ? in the query.
    """
    lines, is_cut = _read(context, database, query, parameters or [], RESULT_LIMIT - 200)
    if is_cut:
        advice = "Page with LIMIT and OFFSET, or take part of a long value with substr()."
        lines.append(f"[Cut after {len(lines) - 1} rows. {advice}]")
    return "\n".join(lines)


def collect(run: Run, fields: Mapping[str, Parts]) -> Iterator[str]:
    """A query's whole result, for the prompt."""
    database = "".join(p if isinstance(p, str) else p.text for p in fields["database"])
    context = ToolContext(run.workspace, run.cancel, run)
    lines, is_cut = _read(context, database, *bind(fields["query"], run.values), CONTEXT_LIMIT)
    if is_cut:  # The model could not ask for the rest, and would answer from a part.
        rows = run.workspace.config["sqlite.max_rows"]
        raise TaskpError(
            f"the query gives more than {rows:,} rows or {CONTEXT_LIMIT // 10**6} MB",
            hint="add a LIMIT, raise max_rows under [sqlite], or list the tool sql.",
        )
    shown = {name: json.dumps(plain_text(p), ensure_ascii=False) for name, p in fields.items()}
    opening = f"<sqlite source={shown['database']} query={shown['query']}>"
    yield "\n".join([opening, *lines, "</sqlite>"])


def _read(
    context: ToolContext, database: str, query: str, parameters: JSON, size: int
) -> tuple[list[str], bool]:
    path = permit(context, "sql", database)
    if not path.is_file():
        raise TaskpError(f"there is no database file {database}")
    config, output = context.workspace.config, bytearray()
    request = {"path": str(path), "query": query, "parameters": parameters}
    request |= {"rows": config["sqlite.max_rows"], "size": size}
    ended = run_process(
        [sys.executable, "-I", "-S", str(READER)],
        cwd=str(context.cwd),
        env=context.workspace.env,
        streams=Streams(output.extend, output.extend, stdin=json.dumps(request).encode()),
        cancel=context.cancel,
        timeout_ms=config["sqlite.timeout_ms"],
    )
    if ended.timed_out:
        raise TaskpError(f"the query was stopped after {config['sqlite.timeout_ms']} ms")
    if ended.code:
        raise TaskpError(f"the query ended with status {ended.code}")
    reply = json.loads(output)
    if "error" in reply:
        raise TaskpError(f"{database}: {reply['error']}")
    return reply["lines"], reply["cut"]
