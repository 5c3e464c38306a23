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
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    model: str
    """The model, as `provider/model`."""
    turn: int
    """The number of the request within the step."""


class ModelText(NamedTuple):
    """A piece of streamed Markdown. The finished answer follows whole, as an `Output` event."""

    run: Run
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    text: str
    """The new text."""
    reasoning: bool = False
    """It is reasoning, and not part of the answer."""


class Said(NamedTuple):
    """A message has joined the transcript, in Chat Completions form."""

    run: Run
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    message: JSON
    """The message."""


class ToolStarted(NamedTuple):
    """The model has called a tool."""

    run: Run
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    id: str
    """The call's ID."""
    name: str
    """The tool."""
    arguments: Mapping[str, JSON]
    """The call's arguments."""
    summary: str
    """The call in one line."""


class ToolFinished(NamedTuple):
    """A tool call has its result."""

    run: Run
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    id: str
    """The call's ID."""
    name: str
    """The tool."""
    text: str
    """The result, as the model gets it."""
    failed: bool
    """Whether the call failed."""
    duration_ms: int
    """How long the call took."""
