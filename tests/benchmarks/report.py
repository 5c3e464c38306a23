"""Judge results against their targets and lay them out as a Markdown table."""

from harness import MB, OURS, Row, Target
from rounds import Result

HEADER = (
    "| Work | Tool | Median | Peak memory | Rounds | taskp's time over it | Target |\n"
    "|---|---|--:|--:|--:|--:|---|"
)


def judge(target: Target | None, results: dict[str, Result]) -> list[tuple[str, bool | None]]:
    """Each limit in words, and whether taskp kept to it: None if that was not measured."""
    if target is None:
        return []
    ours = results.get(OURS, Result())
    limits = [
        (f"{{:g}} of {target.over}", target.ratio, _ratio(results, target.over)),
        ("{:g} ms", target.ms, ours.seconds * 1000 if ours.samples else None),
        ("{:g} MB", target.mb, ours.memory and ours.memory / MB),
    ]
    return [
        (words.format(limit), None if value is None else value <= limit)
        for words, limit, value in limits
        if limit is not None
    ]


def table_lines(row: Row, results: dict[str, Result]) -> list[str]:
    """One line for each tool; the first also names the work and the target."""
    verdicts = {True: "met", False: "**missed**", None: "not measured"}
    title = row.title
    target = "; ".join(f"{limit}: {verdicts[met]}" for limit, met in judge(row.target, results))
    lines = []
    for name, result in results.items():
        if result.error:
            figures = ["failed", "", "", ""]
        else:
            ratio = None if name == OURS else _ratio(results, name)
            figures = [
                f"{result.seconds * 1000:,.1f} ms",
                f"{result.memory / MB:,.0f} MB" if result.memory else "",
                str(len(result.samples)),
                "" if ratio is None else f"{ratio:.2f}",
            ]
        lines.append(f"| {' | '.join([title, name, *figures, target])} |")
        title = target = ""
    return lines


def _ratio(results: dict[str, Result], peer: str) -> float | None:
    ours, theirs = (results.get(name, Result()) for name in (OURS, peer))
    return ours.seconds / theirs.seconds if ours.samples and theirs.samples else None
