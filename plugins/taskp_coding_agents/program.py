"""What taskp must know of a coding agent to use it as a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from taskp import JSON
from taskp.process import Cancel
from taskp.tools import Image

SERVER = "taskp_step"
"""Our MCP server's name. The user's config may already have one called `taskp`."""
CALL_SECONDS = 7 * 24 * 60 * 60
"""A call may wait for a person, and taskp has time limits of its own."""


class Job(NamedTuple):
    """One start of a program."""

    command: Sequence[str]
    model: str | None
    system_file: Path
    """Holds the system prompt. Further files may go into its folder."""
    prompt: str
    images: Sequence[Image]
    server: Sequence[str]
    """The command line of the MCP server. Empty if there are no tools."""
    cwd: Path
    env: Mapping[str, str]
    cancel: Cancel


class Start(NamedTuple):
    """How to start a program for a job."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    stdin: str


class Program(ABC):
    """An instance follows the output of one start."""

    name: ClassVar[str]
    title: ClassVar[str]
    vendor: ClassVar[str]
    """The provider whose model names it takes."""
    caveat: ClassVar[str] = ""
    """Tells the user of the tools that cannot be turned off."""

    def __init__(self) -> None:
        self.remarks: list[str] = []
        """What the model has written since its last call."""
        self.answer: str | None = None
        """Set once it has finished."""
        self.finish_reason = "stop"
        self.usage: dict[str, JSON] = {}
        """The total, in Chat Completions form."""
        self.error = ""

    @abstractmethod
    def start(self, job: Job) -> Start:
        """With its own tools off, and nothing to ask. Raises TaskpError."""

    @abstractmethod
    def read(self, event: JSON) -> None:
        """Take a line of its output. Raises ProviderError if it has tools other than ours."""

    def _count(self, read: int, cached: int, written: int) -> None:
        details = {"prompt_tokens_details": {"cached_tokens": cached}}
        self.usage = {"prompt_tokens": read, "completion_tokens": written, **details}
