"""The records that registration hooks yield. Any callable in them may be a `lazy` reference."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from taskp.records import JSON, record

if TYPE_CHECKING:
    from taskp.cli.reporter import ConsoleFrontend, View
    from taskp.engine.context import Run
    from taskp.engine.request import Request
    from taskp.engine.step_context import StepCall
    from taskp.errors import Problem
    from taskp.project.scope import Scope
    from taskp.project.workspace import Workspace
    from taskp.providers import ChatRequest
    from taskp.services import Session
    from taskp.skills.model import Input, Listing, Skill
    from taskp.skills.plan import Step
    from taskp.skills.template import Compiled, Segment, Values
    from taskp.slots import Parts


class Offer(Protocol):
    """Any record that a plugin offers by name. A plugin may define further kinds."""

    hook: ClassVar[str]
    """The hook that yields records of this kind."""
    kind: ClassVar[str]
    """What messages call it."""

    @property
    def name(self) -> str: ...


@record
class InputType:
    """How one type of input is read, offered and drawn."""

    hook: ClassVar[str] = "taskp_input_types"
    kind: ClassVar[str] = "input type"

    name: str
    """The value of an input's `type` that selects it."""
    parse: Callable[[str, Input, Workspace], JSON] | None = None
    """Turn what was typed into the value, or raise ValueError. None: the text is the value."""
    choices: Callable[[Input, Workspace], Sequence[str]] | None = None
    """The only values allowed, found when needed. Completion calls it, so it must be harmless."""
    schema: Mapping[str, JSON] = field(default_factory=lambda: {"type": "string"})
    """The JSON Schema of its values, for MCP clients."""
    widget: Literal["line", "lines", "choice", "toggle", "path"] = "line"
    """How prompts and the TUI ask for it."""
    secret: bool = False
    """Its values are masked and never stored."""
    empty: str = ""
    """The text of an optional input that was left out."""


@record
class Executor:
    """A mode: turns a skill into the steps that the core runs."""

    hook: ClassVar[str] = "taskp_executors"
    kind: ClassVar[str] = "mode"

    name: str
    """The value of `mode` that selects it."""
    plan: Callable[[Skill, Workspace], Sequence[Step]]
    """Sees no values and runs nothing: `list` and `check` call it too. Raises TaskpError."""


@record
class StepKind:
    """How steps of one kind are run."""

    hook: ClassVar[str] = "taskp_executors"
    kind: ClassVar[str] = "step kind"

    name: str
    """The value of `Step.kind` that selects it."""
    run: Callable[[StepCall], int]
    """Do the step and return its exit status, or raise TaskpError."""
    verify: Callable[[Run, Step, Parts], None] | None = None
    """Raise TaskpError if it could not run. Called before any step starts; changes nothing."""
    describe: Callable[[Run, Step, Parts], str] | None = None
    """The step as plans and approvals show it, without secrets. None: its plain text."""
    review: Callable[[Step, Parts], Iterable[Problem]] | None = None
    """Warnings for `taskp check`; the slots contain placeholders."""
    starts_runs: bool = False
    """It may start other runs, to which options such as `--model` pass on."""


@record
class Language:
    """A language for fences marked `run`, such as `ruby run`."""

    hook: ClassVar[str] = "taskp_executors"
    kind: ClassVar[str] = "language"

    name: str
    """The fence's tag, in lower case."""
    command: Sequence[str]
    """The interpreter. Config may replace it."""
    arguments: Sequence[str] = ("{file}",)
    """What follows the command. `{file}` is a temporary file with the code, `{code}` the code
    itself and `{skill}` the skill's file. The run's free arguments come after these."""
    prelude: str = ""
    """One line that goes before the code. It should read the JSON file that the variable
    `TASKP_INPUTS` names into `inputs`. That file can be read once."""
    suffix: str = ""
    """The ending of `{file}`, such as `.rb`."""
    aliases: Sequence[str] = ()
    """Other tags for it."""


@record
class Syntax:
    """A template language."""

    hook: ClassVar[str] = "taskp_syntaxes"
    kind: ClassVar[str] = "syntax"

    name: str
    """The value of `syntax` that selects it."""
    compile: Callable[[Sequence[Segment], str], Sequence[Compiled]]
    """Given the segments of one file and its path, give one result for each kept segment.

    Conditions in the other segments may enclose kept ones. Raises TaskpError.
    """
    render: Callable[[JSON, Values, str], Parts | None]
    """Given compiled code, values and the path, give parts; None if a condition leaves it out."""


@record
class SkillSource:
    """A place where skills come from."""

    hook: ClassVar[str] = "taskp_skill_sources"
    kind: ClassVar[str] = "skill source"

    name: str
    """The source's name."""
    find: Callable[[Workspace, str | None], Iterable[Listing]]
    """List all its skills, or only those of the given name. Runs none of the project's code.

    Every run calls this with a name: look for your files before you import anything, and leave
    `description`, `actions` and `error` empty if they cost time.
    """
    order: int = 50
    """Within one scope, the lower number wins a name."""
    fallback: bool = False
    """Its skills come after those of other sources in every scope."""
    header: Callable[[Workspace], str | None] | None = None
    """A title for the list that `taskp` alone prints."""
    read: Callable[[Workspace, Path, Scope], Skill] | None = None
    """Read one file in this source's format, wherever it lies."""
    open: Callable[[Workspace, str], Listing | None] | None = None
    """The skill at a path that the user typed, if it is this source's. Names are tried first."""
    complete: Callable[[Workspace, str], Mapping[str, str]] | None = None
    """The paths for `open` that start with the given text, each with a description."""


@record
class Tool:
    """A function that a model can call."""

    hook: ClassVar[str] = "taskp_tools"
    kind: ClassVar[str] = "tool"

    name: str
    """The name that a skill lists."""
    function: Callable[..., Any]
    """A typed function: its schema, validation and description follow from it."""
    description: str = ""
    """What the model is told. Default: the function's docstring."""
    schema: Mapping[str, JSON] | None = None
    """For a tool that is known only at run time: its arguments' JSON Schema."""
    read_only: bool = False
    """It changes nothing, so it needs no approval and may run in parallel."""
    prompt: Callable[[Run], str] | None = None
    """Text for the system prompt of a skill that lists the tool. It is read on every turn, and a
    changed text is appended to the conversation."""
    serve: Callable[[Workspace], bool] | None = None
    """Whether `taskp serve` offers it in this workspace. None: it does not."""


@record
class ToolSet:
    """Tools that are found at run time. A skill lists them as `name:spec`, such as `mcp:github`."""

    hook: ClassVar[str] = "taskp_tools"
    kind: ClassVar[str] = "tool set"

    name: str
    """The prefix before the colon."""
    open: Callable[[Run, Sequence[str]], AbstractContextManager[Sequence[Tool]]]
    """Given what follows each `name:`, provide the tools for as long as the step lasts."""
    bare: Callable[[Workspace], Collection[str]] | None = None
    """The names that a skill may list without the prefix, if no other plugin offers them."""
    check: Callable[[Workspace, str], object] | None = None
    """For `taskp check`: given what follows `name:`, raise TaskpError if it names nothing."""


@record
class Provider:
    """A service that runs models."""

    hook: ClassVar[str] = "taskp_providers"
    kind: ClassVar[str] = "provider"

    name: str
    """The part of a model's name before the slash."""
    stream: Callable[[ChatRequest], Iterable[JSON]]
    """Send one request and yield Chat Completions chunks."""
    base_url: str | None = None
    """The default endpoint."""
    key_env: Sequence[str] = ()
    """The variables that may contain its key, in order. Empty: it needs none."""
    default_model: str | None = None
    """The model to use when none is named."""
    options: Mapping[str, JSON] = field(default_factory=dict)
    """Passed on to `stream`."""


@record
class ContextSource:
    """A type of entry in a skill's `context`."""

    hook: ClassVar[str] = "taskp_context_sources"
    kind: ClassVar[str] = "context source"

    name: str
    """The entry's `type`."""
    fields: Sequence[str]
    """The keys that an entry has besides `type`. Each may contain variables."""
    collect: Callable[[Run, Mapping[str, Parts]], Iterable[JSON]]
    """Yield Chat Completions content parts, or plain text, for one entry."""


@record
class Command:
    """A subcommand of `taskp`."""

    hook: ClassVar[str] = "taskp_commands"
    kind: ClassVar[str] = "command"

    name: str
    """The word after `taskp`."""
    help: str
    """One line for `taskp --help`."""
    command: Any
    """A click command or group; its context object is the Workspace."""
    shortcuts: Mapping[tuple[str, ...], Callable[[Workspace], int]] = field(default_factory=dict)
    """Exact words after its name that are answered without loading click, where that counts."""
    picks_skill: bool = False
    """`taskp run` with no name on a terminal invokes it."""
    group: str = "Other commands"
    """Its heading in `taskp --help`, such as `Skills`, `History`, `Agents` or `Setup`."""


@record
class RunOption:
    """A flag of `taskp run`. Its value arrives in `request.options[name]`."""

    hook: ClassVar[str] = "taskp_commands"
    kind: ClassVar[str] = "run option"

    name: str
    """The flag without its dashes, with `_` for `-`."""
    help: str
    """One line for `--help`."""
    metavar: str | None = None
    """None: a switch that takes no value."""
    short: str | None = None
    """A short form, such as `-m`."""
    type: Callable[[str], JSON] = str
    """Converts the value, or raises ValueError."""
    takes_over: Callable[[Workspace, Request, Mapping[str, bool]], int] | None = None
    """Called in place of the run, with the keywords for `console_run`; returns the exit code."""
    group: str = "Other options"
    """Its heading in `taskp run --help`, such as `Steps`, `Approval` or `Models`."""


@record
class ConsoleView:
    """Draws a plugin's own events on the command line."""

    hook: ClassVar[str] = "taskp_commands"
    kind: ClassVar[str] = "console view"
    name: str
    """The module that defines the events. The view opens at the first of them."""
    open: Callable[[ConsoleFrontend], View]
    """Create the view. From then on it sees every event first."""


@record
class SkillKey:
    """A frontmatter key. Its validated value arrives in `skill.settings[name]`."""

    hook: ClassVar[str] = "taskp_settings"
    kind: ClassVar[str] = "frontmatter key"

    name: str
    """The key."""
    type: Any
    """An annotation, as `taskp.validation` understands it."""
    shown: bool = False
    """`taskp show` and the TUI's preview list its value."""
    merges: bool = False
    """For a table: an action's entries add to its skill's, and do not replace them all."""


@record
class ConfigKey:
    """A key of config.toml, by dotted name. Its validated value is `workspace.config[name]`."""

    hook: ClassVar[str] = "taskp_settings"
    kind: ClassVar[str] = "config key"

    name: str
    """The dotted name, such as `acme.url`."""
    type: Any
    """An annotation, as `taskp.validation` understands it."""
    description: str
    """One sentence, for the reference and the editor schema."""
    default: JSON = None
    """The value when no file sets it."""
    example: str = ""
    """TOML for `taskp setup` to write as a comment: the value, or whole tables."""
    needs_trust: bool = False
    """It makes taskp run code or send data, so a project's value needs the user's trust."""
    user_only: bool = False
    """A project cannot set it."""
    applies_untrusted: bool = False
    """An untrusted project's value applies to other skills too, where it is normally ignored. For
    a key that can only forbid things, or whose plugin asks for trust through `taskp_claims`."""
    whole_entries: bool = False
    """A nearer file's entry in this table replaces the whole entry, not field by field."""


@record
class Service:
    """Code that is slow to start, which a host may keep warm: JSON in, a stream of JSON out."""

    hook: ClassVar[str] = "taskp_services"
    kind: ClassVar[str] = "service"

    name: str
    """The name that `open_service` takes."""
    open: Callable[[JSON], Session]
    """Open a session from settings that say all it needs, since it may be in another process."""


@record
class ServiceHost:
    """Runs services somewhere other than in the caller's process."""

    hook: ClassVar[str] = "taskp_services"
    kind: ClassVar[str] = "service host"

    name: str
    """The host's name."""
    open: Callable[[Workspace, str, JSON], Session | None]
    """A session of the named service with these settings, or None to leave it to the caller."""
