"""Time taskp against its peers as whole processes, and print a Markdown table.

The exit status is 1 if taskp failed a row or missed a target.
"""

import argparse
import os
import re
import runpy
import shlex
import shutil
import signal
import sys
from pathlib import Path

from harness import OURS, Row
from report import HEADER, judge, table_lines
from rounds import measure

HERE = Path(__file__).resolve().parent
TOTAL_SECONDS = 360


def command_line(text: str) -> list[str]:
    """Split a command line, making its program absolute because it will run in other folders."""
    program, *args = shlex.split(text)
    if not (found := shutil.which(os.path.expanduser(program))):
        raise argparse.ArgumentTypeError(f"no such program: {program}")
    return [os.path.abspath(found), *args]


def peer(text: str) -> tuple[str, list[str]]:
    name, equals, command = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("expected NAME='COMMAND LINE'")
    return name, command_line(command)


def find_rows(folder: Path) -> list[tuple[str, Row]]:
    """Every row of every module in the folder with its "area: title", core rows first."""
    # Rows may use the scripted servers of the test suite.
    sys.path.append(str(HERE.parents[1]))
    return [
        (f"{file.stem}: {value.title}", value)
        for file in sorted(folder.glob("*.py"), key=lambda file: (file.stem != "core", file))
        for value in runpy.run_path(str(file)).values()
        if isinstance(value, Row)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--taskp", type=command_line, metavar="PATH", help="the installed taskp")
    option("--peer", type=peer, action="append", default=[], metavar="NAME='COMMAND LINE'")
    option("--only", default="", metavar="PATTERN", help="a regex to find in 'area: title'")
    option("--rounds", type=int, metavar="N", help="exactly N rounds, whatever the time budget")
    option("--rows", type=Path, default=HERE / "rows", metavar="FOLDER", help="other row modules")
    args = parser.parse_args()

    rows = find_rows(args.rows)
    known = {name for _, row in rows for name in row.peers}
    for name in dict(args.peer).keys() - known:
        print(f"warning: no row has the peer {name}, only {sorted(known)}", file=sys.stderr)
    if not (args.taskp or args.peer):
        parser.error("give --taskp, --peer or both")
    if args.rounds is not None and args.rounds < 1:
        parser.error("--rounds must be 1 or more")
    try:
        chosen = [row for label, row in rows if re.search(args.only, label, re.IGNORECASE)]
    except re.error as error:
        parser.error(f"--only: {error}")
    if not chosen:
        parser.error("--only matches none of:\n" + "\n".join(label for label, _ in rows))

    # The peer `baseline` is taskp too, on the work that a row is compared with.
    ours = dict.fromkeys(["baseline", OURS], args.taskp) if args.taskp else {}
    commands = {"bash": ["bash"]} | dict(args.peer) | ours
    share = min(1, TOTAL_SECONDS / sum(row.budget for row in chosen))
    # Unwind as for Ctrl-C, so that the rows' servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    print(HEADER, flush=True)
    failures = []
    fell_short = False
    for row in chosen:
        results = measure(row, commands, budget=row.budget * share, rounds=args.rounds)
        for line in table_lines(row, results):
            print(line, flush=True)
        errors = {name: result.error for name, result in results.items() if result.error}
        failures += [f"- {row.title}: {name} failed: {error}" for name, error in errors.items()]
        fell_short |= OURS in errors or any(met is False for _, met in judge(row.target, results))
    if failures:
        print("", *failures, sep="\n")
    return int(fell_short)


if __name__ == "__main__":
    sys.exit(main())
