"""The format of a test file. docs/testing.md describes each key."""

# Without postponed annotations, so that `Required` is seen.

from typing import Annotated, Any, Literal, Required, TypedDict

from taskp.validation import Meta, Milliseconds

Words = str | list[str]
ExitStatus = Annotated[int, Meta(ge=0, le=255)]


class Rule(TypedDict, total=False):
    """How a stub answers the calls that fit `args`."""

    args: str
    stdout: str
    stderr: str
    exit: ExitStatus
    times: Annotated[int, Meta(ge=1, le=1000)]
    run: str


class Text(TypedDict, total=False):
    """What a text must be like."""

    contains: Words
    lacks: Words
    equals: str
    matches: str


class File(Text, total=False):
    """What a file must be like."""

    exists: bool


class Expect(TypedDict, total=False):
    """What must be true after a run."""

    status: Literal["success", "failed", "stopped", "cancelled"]
    exit: ExitStatus
    calls: Words
    never: Words
    stdout: Words | Text
    stderr: Words | Text
    error: Words | Text
    prompt: Words | Text
    files: dict[str, Words | File]


class ToolCall(TypedDict, total=False):
    """A turn in which the model calls a tool."""

    tool: Required[str]
    args: dict[str, Any]


class Attempt(TypedDict, total=False):
    """The keys that a case shares with its `resume`."""

    inputs: dict[str, str | list[Any] | dict[str, Any]]
    env: dict[str, str]
    files: dict[str, str]
    setup: str
    approve: bool | list[str]
    stubs: dict[str, list[Rule] | Rule]
    model: list[str | ToolCall] | str
    expect: Required[Expect]


class Case(Attempt, total=False):
    """One test."""

    name: Required[Annotated[str, Meta(min_length=1)]]
    action: str
    args: list[str]
    copy: Words
    timeout: Milliseconds
    resume: list[Attempt] | Attempt
