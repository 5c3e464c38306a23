"""The events of a step that talks to a model. Their texts are already masked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.engine.context import Run


class TurnStarted(NamedTuple):
    """A request is on its way. On a retry it comes again, and the text so far is void."""

    run: Run
    step: int
    model: str
    turn: int


class ModelText(NamedTuple):
    """A piece of streamed Markdown. The finished answer follows whole, as an `Output` event."""

    run: Run
    step: int
    text: str
    reasoning: bool = False


class Said(NamedTuple):
    """A message has joined the transcript, in Chat Completions form."""

    run: Run
    step: int
    message: JSON


class ToolStarted(NamedTuple):
    """The model has called a tool."""

    run: Run
    step: int
    id: str
    name: str
    arguments: Mapping[str, JSON]
    summary: str
    """The call in one line."""


class ToolFinished(NamedTuple):
    """A tool call has its result."""

    run: Run
    step: int
    id: str
    name: str
    text: str
    failed: bool
    duration_ms: int
