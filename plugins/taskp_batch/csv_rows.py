"""CSV, as spreadsheets save it and as people type it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from taskp_batch.columns import Columns

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 10
CELL_LIMIT = 20_000_000
# With exactly three digits after it, the comma may as well group thousands.
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(?!\d{3}$)\d+)([eE][+-]?\d+)?", re.ASCII)
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|合計):?")
_FIGURE = re.compile(r"[-+\d\s.,%$€£¥]+")


def read_csv(lines: Iterator[str], start: int, columns: Columns) -> None:
    """Add the rows of `lines`, the first of which is line `start`."""
    csv.field_size_limit(CELL_LIMIT)
    head = list(islice(lines, HEADER_SEARCH_LINES))
    if not (found := _find_header(head, columns)):
        hint = f"the first row is the header, and {columns.listed}"
        return columns.faults.add(start, "no column has the name of an input", hint)
    skipped, separator = found
    records = _records(chain(head[skipped:], lines), start + skipped, separator, columns)
    line, header = next(records, (start, []))
    names = columns.resolve(header, line, "column")
    columns.judge_unknown()
    columns.faults.raise_any()
    width = max(at for at, title in enumerate(header, 1) if title)
    for line, cells in records:
        if cells == header and sum(map(bool, names)) > 1:
            continue  # Files that were joined with `cat` each bring a header.
        if fault := _misfit(cells, header, width, separator):
            columns.faults.add(line, *fault)
            continue
        pairs = zip(names, cells, strict=False)
        given = {name: columns.as_choice(name, cell) for name, cell in pairs if name and cell}
        for name, cell in given.items() if separator == ";" else ():
            if columns.is_number(name) and _DECIMAL_COMMA.fullmatch(cell):
                given[name] = cell.replace(",", ".")
        columns.rows.add(line, given)
    return None


def _find_header(head: Sequence[str], columns: Columns) -> tuple[int, str] | None:
    """The line that names the most inputs, with its separator. Those above it are a title."""

    def score(candidate: tuple[int, str]) -> int:
        titles = (title.strip().strip('"') for title in head[candidate[0]].split(candidate[1]))
        return len(set(map(columns.match, titles)) - {None})

    candidates = [
        (at, separator)
        for at, header in enumerate(head)
        for separator in SEPARATORS
        # A row of data that happens to contain an input's name must not hide the rows above it.
        if all(_is_title(line, header, separator) for line in head[:at])
    ]
    return best if score(best := max(candidates, key=score)) else None


def _is_title(line: str, header: str, separator: str) -> bool:
    def filled(text: str) -> int:
        return sum(bool(cell.strip()) for cell in text.split(separator))

    return filled(line) < filled(header) or bool(re.match(r"#|sep=.\r?$", line))


def _records(
    lines: Iterable[str], start: int, separator: str, columns: Columns
) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not empty, with the line that it starts on."""
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.rstrip(" \r\n") + "\n" if _ends_record(line, taken) else line

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for record in reader:
            written = "".join(taken)
            if any(cells := [_trimmed(cell, written) for cell in record]):
                yield start, cells
            start += len(taken)
            taken.clear()
    except csv.Error:
        hint = 'end a quoted cell with a quote just before the separator, and write " in it as "".'
        columns.faults.add(start, "a quote in this row is not closed where its cell ends", hint)


def _ends_record(line: str, taken: Sequence[str]) -> bool:
    """Whether a line is a whole record that has blanks after its last quote."""
    return len(taken) == 1 and line.rstrip().endswith('"') and line.count('"') % 2 == 0


def _trimmed(cell: str, written: str) -> str:
    """Blanks around a cell count only inside quotes."""
    bare = cell.strip()
    return cell if bare != cell and '"' + cell.replace('"', '""') + '"' in written else bare


def _misfit(
    cells: Sequence[str], header: Sequence[str], width: int, separator: str
) -> tuple[str, str] | None:
    shown = "a tab" if separator == "\t" else f'"{separator}"'
    if cells == header:
        return "this row repeats the header", "remove it; to pass that value, use JSON Lines."
    label, *figures = filter(None, cells)
    if _TOTAL.fullmatch(label) and figures and all(map(_FIGURE.fullmatch, figures)):
        return "this row looks like a total", "remove it; to run it as it is, use JSON Lines."
    if len(cells) < width:
        message = f"this row has {len(cells)} of the header's {width} cells"
        return message, f"write {shown} between any two cells, empty ones too."
    for at, cell in enumerate(cells):
        if cell and not (at < width and header[at]):
            message = f"this row has a value in column {at + 1}, which has no name"
            return (
                message,
                f"name the column, or put a cell that contains {shown} in double quotes.",
            )
    return None
