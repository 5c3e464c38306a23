"""What a front end gives a run: answers, approvals and somewhere to show events."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from taskp.errors import ExitCode, Place, TaskpError
from taskp.events import Event, Output
from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.process import Terminal

OUTPUT_LIMIT = 10_000_000


def yes_or_no(text: str | None) -> bool | None:
    """What a toggle's answer or default says, as people and programs spell it; None if neither."""
    word = (text or "").strip().casefold()
    if word in ("true", "yes", "y", "on", "1"):
        return True
    return False if word in ("false", "no", "n", "off", "0") else None


class Question(NamedTuple):
    """A value to ask a person for."""

    message: str
    """The prompt."""
    name: str = ""
    """The input that it is for; empty for any other question."""
    widget: Literal["line", "lines", "choice", "toggle", "path"] = "line"
    """How to ask."""
    choices: Sequence[str] = ()
    """The options of a `choice`."""
    default: str | None = None
    """The answer that Enter gives."""
    secret: bool = False
    """Hide what is typed."""
    required: bool = True
    """False: an empty answer is allowed."""
    gate: bool = False
    """It decides whether the run starts, so only a person may answer, never a model."""
    fault: Callable[[str], str | None] = lambda text: None
    """Says what is wrong with an answer, so that it can be fixed on the spot."""
    initial: str = ""
    """Text that is typed already, for the person to edit."""


class Approval(NamedTuple):
    """Something that is about to happen. `title` and `detail` contain no secret."""

    kind: Literal["step", "manual", "tool", "trust", "resume"]
    """`manual` asks whether the person has done something; the others ask for permission."""
    title: str
    """One line, such as `step 2 (Deploy)`."""
    detail: str = ""
    """The command or the arguments, in full."""
    name: str = ""
    """The kind of step, or the tool."""
    arguments: Mapping[str, JSON] = {}
    """A tool call's arguments."""
    required: bool = True
    """False: only approvers see it, unless one of them wants the person asked."""
    prose: str = ""
    """The Markdown above the step's fence. Show it before `detail`."""
    step: int | None = None
    """The index of the step that it lets run, which `--yes-to` can name."""
    flag: str = "--yes"
    """What gives this approval in advance. A refusal names it."""
    explicit: bool = False
    """True: `--yes` does not give it, only `flag` or a person."""
    undo: bool = False
    """True: it is for the undo of `step`, which `--yes-to ID:undo` names."""

    @property
    def question(self) -> str:
        """What to ask the person."""
        if self.title.endswith("?"):
            return self.title
        return f"{'Have you done' if self.kind == 'manual' else 'Go ahead with'} {self.title}?"

    def refusal(self, answer: bool | None) -> RefusedError:
        """The error to raise when the person said no (False), or could not be asked (None)."""
        if self.kind == "manual":
            hint = f"once it is done, confirm that with {self.flag}."
            return RefusedError(f"{self.title} is a manual step and needs confirmation", hint=hint)
        if answer is None:
            message = f"{self.title} needs approval, but taskp cannot prompt: not interactive"
            return RefusedError(message, hint=f"{self.flag} approves in advance.")
        return DeclinedError(f"{self.title} was declined")


class Verdict(NamedTuple):
    """An approver's objection: block it, or have the person asked."""

    action: Literal["deny", "ask"]
    """`deny` blocks it, and `ask` has the user asked."""
    reason: str
    """Shown to the user."""


class RefusedError(TaskpError):
    """An approval was withheld. The run waits for a person: it is `stopped`, with exit code 5."""

    status: Literal["failed", "stopped"] = "stopped"

    def __init__(
        self,
        message: str,
        *,
        code: int | None = None,
        place: Place | None = None,
        hint: str | None = None,
    ) -> None:
        usual = ExitCode.STOPPED if self.status == "stopped" else ExitCode.FAILED
        super().__init__(message, code=code or usual, place=place, hint=hint)


class DeclinedError(RefusedError):
    """A person was asked for an approval, and said no."""


class DeniedError(RefusedError):
    """A policy withheld an approval. No person can give it, so the run is `failed`."""

    status = "failed"


class Frontend:
    """A non-interactive front end that shows nothing. Override what yours can do.

    Its methods may be called from any thread; one run tree asks one question at a time.
    """

    name = "python"
    """Recorded in history as the caller. Do not branch on it; use the attributes below."""
    has_shell = False
    """Whether the user started the run from a shell, so that a hint can suggest a command."""
    text_inputs = False
    """Whether inputs were typed as text, so that `5` may mean a number. A program's are typed."""
    shared_options = False
    """Whether it passes the same run options to every skill, even one that has no use for them."""
    stdin = False
    """Whether steps read this process's stdin."""
    terminal: Terminal | None = None
    """The terminal to hand to one step at a time."""
    pty = False
    """Whether a step's stdout should look like a terminal."""
    share_stderr = False
    """Whether this process's stderr is a terminal. A step's then looks like one, and hooks write
    straight to it, where no event carries it."""
    merge_streams = False
    """Whether it shows stdout and stderr in one place. To keep their order, a step's stderr then
    arrives as stdout, unless something needs the two apart."""
    descriptors: Sequence[int] = ()
    """Open files of this process that steps and hooks inherit."""
    output_limit = OUTPUT_LIMIT
    """How many bytes of stdout `Result.output` keeps."""

    def inherit(self, parent: Frontend) -> None:
        """Take on the name and capabilities of the front end that this one forwards to."""
        self.name, self.has_shell = parent.name, parent.has_shell
        self.text_inputs, self.shared_options = parent.text_inputs, parent.shared_options
        self.descriptors = parent.descriptors

    def ask(self, question: Question) -> str | None:
        """The person's answer (`true` or `false` for a toggle), or None if it cannot prompt."""
        return None

    def approve(self, approval: Approval) -> bool | None:
        """The person's decision, or None if it cannot prompt."""
        return None

    def show(self, event: Event) -> None:
        """Take an event. Raising BrokenPipeError for output ends the step as a shell would."""


class ChildFrontend(Frontend):
    """For a run inside a run: questions and progress reach the parent's person, output does not."""

    def __init__(self, parent: Frontend) -> None:
        self.parent = parent
        """The front end of the run above."""
        self.inherit(parent)

    def ask(self, question: Question) -> str | None:
        # The caller supplies a child's inputs, as a script would.
        return self.parent.ask(question) if question.gate or not question.name else None

    def approve(self, approval: Approval) -> bool | None:
        return self.parent.approve(approval)

    def show(self, event: Event) -> None:
        if not isinstance(event, Output):
            self.parent.show(event)
