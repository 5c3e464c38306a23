"""Measure a row: set each tool up, warm it, then let the tools take turns."""

import itertools
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import OURS, Failed, Row, Sample, Tool

FEWEST_ROUNDS = 3
MOST_ROUNDS = 50


@dataclass
class Result:
    """What one tool did in one row. A tool that failed in any round keeps no samples."""

    samples: list[Sample] = field(default_factory=list)
    error: str | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def memory(self) -> int | None:
        return max((sample.memory for sample in self.samples if sample.memory), default=None)

    @contextmanager
    def catching_failure(self):
        """Record a failure here, so that the other tools and rows still run."""
        try:
            yield
        except Exception as error:
            self.samples.clear()
            self.error = self.error or (str(error) if isinstance(error, Failed) else repr(error))


def measure(
    row: Row, commands: dict[str, list[str]], *, budget: float, rounds: int | None = None
) -> dict[str, Result]:
    """Time those of the row's tools that have a command: for `rounds`, or else for `budget` s."""
    deadline = time.monotonic() + budget
    results = {name: Result() for name in (OURS, *row.peers) if name in commands}
    with ExitStack() as stack:
        # Not under TMPDIR, which is so long on macOS that a socket below it cannot be bound.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="b", dir="/tmp")))
        turns = []
        for name, result in results.items():
            clean_up = ExitStack()
            stack.callback(_close, clean_up, result)
            with result.catching_failure():
                tool = Tool(name, commands[name], scratch.resolve() / name)
                one_round = clean_up.enter_context(row.set_up(tool))
                one_round()  # The warm-up, which fills caches and writes bytecode.
                turns.append((result, one_round))

        for done in itertools.count(1):
            started = time.monotonic()
            for result, one_round in turns:
                if not result.error:
                    with result.catching_failure():
                        result.samples.append(one_round())
            # Rotate, so that no tool always runs first.
            turns = turns[1:] + turns[:1]
            now = time.monotonic()
            out_of_time = done >= FEWEST_ROUNDS and now + (now - started) > deadline
            if done == (rounds or MOST_ROUNDS) or (out_of_time and not rounds):
                break
    return results


def _close(clean_up: ExitStack, result: Result) -> None:
    with result.catching_failure():
        clean_up.close()
