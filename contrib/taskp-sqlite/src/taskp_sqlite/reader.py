"""One query, as a program: a JSON request on stdin, and a JSON answer on stdout.

It has a process of its own because SQLite cannot interrupt a single slow function call, and its
memory limit is one for the whole process. It imports only the standard library, to start quickly.
"""

from __future__ import annotations

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

MEMORY_LIMIT = 256_000_000
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_PRAGMAS = {
    *("table_info", "table_xinfo", "table_list", "foreign_key_list"),
    *("index_info", "index_xinfo", "index_list"),
    "data_version",  # Full-text search asks for it.
}


def answer(path: Path, query: str, parameters: Any, rows: int, size: int) -> dict[str, Any]:
    """The result as lines of JSON, the columns first, within `rows` and `size` characters."""
    before = _stamp(path)
    with open(path, "rb") as file:
        # Merely reading a database in WAL mode would leave two new files beside it.
        is_idle = file.read(20)[18:] == b"\2\2" and not os.path.lexists(f"{path}-wal")
    uri = f"{path.as_uri()}?mode=ro&immutable={is_idle:d}"
    with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
        _confine(connection)
        cursor = connection.execute(query, parameters)
        if not cursor.description:
            raise sqlite3.Error("the query selects nothing")
        lines, is_cut = [_line([column[0] for column in cursor.description])], False
        room = size - len(lines[0])
        for line in map(_line, cursor):
            room -= len(line) + 1
            if is_cut := room < 0 or len(lines) > rows:
                break
            lines.append(line)
    # An immutable database is read without a lock, so a writer may have come in between.
    if is_idle and _stamp(path) != before:
        return answer(path, query, parameters, rows, size)
    return {"lines": lines, "cut": is_cut}


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _confine(connection: sqlite3.Connection) -> None:
    for setting in ("query_only=1", "temp_store=memory", f"hard_heap_limit={MEMORY_LIMIT}"):
        connection.execute(f"PRAGMA {setting}")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.set_authorizer(_authorize)
    connection.text_factory = lambda data: data.decode(errors="replace")


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    allowed = (
        action in _READING
        or (action == sqlite3.SQLITE_PRAGMA and str(subject).lower() in _PRAGMAS)
        # SQLite asks this when it sets up a virtual table such as json_each, and writes nothing.
        or (action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _line(values: Any) -> str:
    return json.dumps(values, ensure_ascii=False, default=lambda blob: f"<{len(blob)} bytes>")


def main() -> None:
    """Answer the request."""
    request = json.load(sys.stdin)
    try:
        reply = answer(Path(request.pop("path")), **request)
    except MemoryError:
        reply = {"error": f"the query needs more than {MEMORY_LIMIT // 10**6} MB of memory"}
    except (sqlite3.Error, OSError, OverflowError, ValueError) as error:
        is_denied = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_AUTH
        reply = {"error": "only a query that reads is allowed" if is_denied else str(error)}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
