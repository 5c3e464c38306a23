"""Draw docs/images/tui.svg from the real TUI: `python tools/tui_picture.py`.

It drives `taskp tui` in a scratch project through a terminal emulator, and needs the test extra.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from itertools import groupby
from pathlib import Path

import pexpect
import pyte

from taskp.testing import Project

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "tui.svg"
COLUMNS, LINES = 68, 24
CELL_WIDTH, CELL_HEIGHT, MARGIN, GAP = 8.4, 17, 14, 14
BACKGROUND, FOREGROUND = "#16181d", "#d8dee9"
COLOURS = {
    "red": "#f47067",
    "green": "#7ec77e",
    "brown": "#e0b564",
    "blue": "#6cb6ff",
    "magenta": "#dc8cf5",
    "cyan": "#5fc9d8",
}
# pyte has no attribute for faint text, so one that the TUI never uses stands in.
pyte.graphics.TEXT[2] = "+blink"

DEPLOY = """
    ---
    description: Ship a version to one environment
    inputs:
      - {name: env, type: select, message: Where to?, choices: [staging, production]}
      - {name: version, message: Which version?, default: 2.4.0}
    ---
    # Run the tests

    Stop here if **anything** fails.

    ```bash
    ./ci test
    ```

    # Build the image

    ```bash
    ./ci build {{version}}
    ```

    # Roll out

    ```bash confirm
    ./ci rollout --env {{env}} shop:{{version}}
    ```

    # Check the health

    ```bash retry=3
    ./ci probe {{env}}
    ```
    """
CI = r"""
    #!/bin/sh
    case $1 in
      test) sleep 1.2; printf '\033[32m214 passed\033[0m, 3 skipped\n' ;;
      build) sleep 0.6; printf 'copied 182 files\ntagged shop:%s\n' "$2" ;;
    esac
    """
OTHERS = {
    "db-restore": "Restore last night's dump into a scratch database",
    "deps-update": "Update the dependencies and open a pull request",
    "rollback": "Undo the last deploy",
    "review": "Have a model review the staged changes",
    "rotate-keys": "Replace the signing keys",
}


def capture(project: Project) -> Iterator[list[str]]:
    """The picker, and then a run that waits for approval."""
    screen = pyte.Screen(COLUMNS, LINES)
    stream = pyte.ByteStream(screen)
    program, *words = project.command
    options = {"cwd": project.root, "env": project.env, "dimensions": (LINES, COLUMNS)}
    with pexpect.spawn(program, [*words, "tui"], **options) as process:

        def see(text: str) -> None:
            deadline = time.monotonic() + 60
            while text not in "\n".join(screen.display):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the TUI never showed {text}")
                with suppress(pexpect.TIMEOUT):
                    while True:
                        stream.feed(process.read_nonblocking(65536, 0.03))

        see("Search skills")
        process.send("dep")
        see("Stop here")
        yield list(shapes(screen))
        process.send("\r\x1b[B\r\r")
        see("Approval")
        yield list(shapes(screen))
        process.send("\x03")
        see("cancelled")


def shapes(screen: pyte.Screen) -> Iterator[str]:
    """A screen's text. Each character has its own place, so that any font keeps the grid."""
    for row in range(LINES):
        cells = [(column, screen.buffer[row][column]) for column in range(COLUMNS)]
        for look, run in groupby(cells, key=lambda pair: pair[1]._replace(data="")):
            if inked := [(column, cell.data) for column, cell in run if cell.data.strip()]:
                style = f'fill="{COLOURS.get(look.fg, FOREGROUND)}"'
                style += ' font-weight="bold"' * look.bold + ' opacity=".55"' * look.blink
                letters = "".join(
                    f'<tspan x="{column * CELL_WIDTH:.1f}">{escape(text)}</tspan>'
                    for column, text in inked
                )
                yield f'<text y="{(row + 0.78) * CELL_HEIGHT:.0f}" {style}>{letters}</text>'


def picture(screens: list[list[str]]) -> str:
    """The screens side by side."""
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, LINES * CELL_HEIGHT + 2 * MARGIN
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg"'
        f' viewBox="0 0 {len(screens) * (width + GAP) - GAP:.0f} {height}" font-size="14"'
        " font-family=\"Menlo, 'DejaVu Sans Mono', Consolas, monospace\">",
        "<title>taskp tui: the skill picker, and a run that waits for approval</title>",
    ]
    for number, texts in enumerate(screens):
        left = number * (width + GAP)
        size = f'width="{width:.0f}" height="{height}"'
        lines.append(f'<rect x="{left:.0f}" {size} rx="8" fill="{BACKGROUND}"/>')
        lines += [f'<g transform="translate({left + MARGIN:.0f} {MARGIN})">', *texts, "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch))
        project.skill("deploy", DEPLOY)
        project.write("ci", CI).chmod(0o755)
        for name, description in OTHERS.items():
            project.skill(name, f"---\ndescription: {description}\n---\n```bash\ntrue\n```\n")
        PICTURE.write_text(picture(list(capture(project))), encoding="utf-8")


if __name__ == "__main__":
    main()
