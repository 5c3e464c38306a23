"""Draw the pictures in docs/images from real runs: `python tools/pictures.py`.

It drives taskp in a scratch project through a terminal emulator, and needs the test extra.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from html import escape
from itertools import groupby
from pathlib import Path

import pexpect
import pyte

from taskp.testing import Project

IMAGES = Path(__file__).parent.parent / "docs" / "images"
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
# pyte has no attribute for faint text, so one that taskp never uses stands in.
pyte.graphics.TEXT[2] = "+blink"

RELEASE = """
    ---
    inputs:
      - name: env
        choices: [staging, production]
    ---
    # Build

    ```bash capture=image
    ./ci image
    ```

    # Migrate {{env}}

    ```bash confirm
    ./ci migrate {{env}}
    ```

    # Roll out

    ```bash
    ./ci rollout {{image}}
    ```
    """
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
      image) sleep 0.6; echo shop:2.4.0 ;;
      migrate) sleep 0.3; echo 'applied 3 migrations' ;;
      rollout)
        if mkdir .tried 2>/dev/null; then echo 'registry timed out' >&2; exit 1; fi
        sleep 0.4; echo "$2 is live" ;;
    esac
    """
OTHERS = {
    "db-restore": "Restore last night's dump into a scratch database",
    "deps-update": "Update the dependencies and open a pull request",
    "rollback": "Undo the last deploy",
    "review": "Have a model review the staged changes",
    "rotate-keys": "Replace the signing keys",
}


class Terminal:
    """A program on an emulated screen."""

    def __init__(self, project: Project, command: list[str], columns: int, lines: int) -> None:
        self.screen = pyte.Screen(columns, lines)
        self._stream = pyte.ByteStream(self.screen)
        self._process = pexpect.spawn(
            command[0], command[1:], cwd=project.root, env=project.env, dimensions=(lines, columns)
        )
        self.screen.write_process_input = self._process.send

    def type(self, keys: str, *, until: str) -> None:
        """Send keys, and wait until the screen shows a text."""
        self._process.send(keys)
        deadline = time.monotonic() + 60
        while until not in (shown := "\n".join(self.screen.display)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the screen never showed {until}:\n{shown}")
            with suppress(pexpect.TIMEOUT):
                while True:
                    self._stream.feed(self._process.read_nonblocking(65536, 0.03))

    def close(self) -> None:
        self._process.close(force=True)


def run_screens(project: Project) -> Iterator[pyte.Screen]:
    """A skill, and a run of it that is approved, fails and is resumed."""
    project.skill("ship", RELEASE)
    shell = ["env", "PS1=$ ", "bash", "--norc"]
    with closing(Terminal(project, shell, 36, 24)) as terminal:
        terminal.type("", until="$")
        terminal.type("cat .taskp/skills/ship/SKILL.md\r", until="{{image}}")
        yield terminal.screen
    with closing(Terminal(project, shell, 78, 24)) as terminal:
        terminal.type("", until="$")
        terminal.type("taskp ship --env production\r", until="y/N")
        terminal.type("y\r", until="To continue")
        terminal.type("taskp resume\r", until="✓ ship")
        yield terminal.screen


def tui_screens(project: Project) -> Iterator[pyte.Screen]:
    """The picker, and then a run that waits for approval."""
    project.skill("deploy", DEPLOY)
    for name, description in OTHERS.items():
        project.skill(name, f"---\ndescription: {description}\n---\n```bash\ntrue\n```\n")
    with closing(Terminal(project, [*project.command, "tui"], 68, 24)) as terminal:
        terminal.type("", until="Search skills")
        terminal.type("dep", until="Stop here")
        yield terminal.screen
        terminal.type("\r\x1b[B\r\r", until="Approval")
        yield terminal.screen
        terminal.type("\x03", until="cancelled")


def shapes(screen: pyte.Screen) -> Iterator[str]:
    """A screen's text. Each character has its own place, so that any font keeps the grid."""
    for row in range(screen.lines):
        cells = [(column, screen.buffer[row][column]) for column in range(screen.columns)]
        for look, run in groupby(cells, key=lambda pair: pair[1]._replace(data="")):
            if inked := [(column, cell.data) for column, cell in run if cell.data.strip()]:
                style = f'fill="{COLOURS.get(look.fg, FOREGROUND)}"'
                style += ' font-weight="bold"' * look.bold + ' opacity=".55"' * look.blink
                letters = "".join(
                    f'<tspan x="{column * CELL_WIDTH:.1f}">{escape(text)}</tspan>'
                    for column, text in inked
                )
                yield f'<text y="{(row + 0.78) * CELL_HEIGHT:.0f}" {style}>{letters}</text>'


def picture(title: str, screens: Iterator[pyte.Screen]) -> str:
    """The screens in a row."""
    lines, left, height = [], 0.0, 0
    for screen in screens:
        width = screen.columns * CELL_WIDTH + 2 * MARGIN
        height = screen.lines * CELL_HEIGHT + 2 * MARGIN
        size = f'width="{width:.0f}" height="{height}"'
        lines.append(f'<rect x="{left:.0f}" {size} rx="8" fill="{BACKGROUND}"/>')
        lines += [
            f'<g transform="translate({left + MARGIN:.0f} {MARGIN})">',
            *shapes(screen),
            "</g>",
        ]
        left += width + GAP
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {left - GAP:.0f} {height}"'
        ' font-size="14" font-family="Menlo, \'DejaVu Sans Mono\', Consolas, monospace">'
    )
    return "\n".join([opening, f"<title>{title}</title>", *lines, "</svg>\n"])


def main() -> None:
    for name, title, screens in [
        ("run.svg", "A skill, and a run of it that is approved, fails and is resumed", run_screens),
        ("tui.svg", "taskp tui: the skill picker, and a run that waits for approval", tui_screens),
    ]:
        with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
            project = Project(Path(scratch))
            project.write("ci", CI).chmod(0o755)
            (IMAGES / name).write_text(picture(title, screens(project)), encoding="utf-8")


if __name__ == "__main__":
    main()
