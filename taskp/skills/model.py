"""What can be run: a name, typed inputs, optional actions and a mode."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from taskp.errors import Place, Problem
from taskp.project.scope import Scope
from taskp.records import JSON, record

if TYPE_CHECKING:
    from taskp.project.trust import Claim


@record
class Input:
    """One value that a skill asks for."""

    name: str
    """Its name in templates and flags."""
    type: str = "text"
    """The name of an InputType."""
    message: str = ""
    """The prompt. It may use earlier inputs."""
    default: str | None = None
    """As a user would type it; it passes the same checks as any other value."""
    choices: Sequence[str] = ()
    """The only values allowed. Empty: any."""
    default_command: str = ""
    """A bash command that prints the default. It may use earlier inputs."""
    choices_command: str = ""
    """A bash command that prints the choices, one on each line. It may use earlier inputs."""
    required: bool = True
    """False: it may be left out."""
    validate: str | None = None
    """A regular expression that is searched for in the value."""
    env: str | None = None
    """The environment variable that supplies the value."""
    options: Mapping[str, JSON] = field(default_factory=dict)
    """Settings that the input's type understands."""
    flags: Sequence[str] = ()
    """Spellings that it claims. After the skill's name they win over taskp's, but for
    `--help` and `--dry-run`."""
    positional: bool = False
    """May also be given on the command line without its flag."""
    gathers: Literal["", "count", "flags", "words"] = ""
    """What the command line makes its value: how often its flag is given, or a JSON array of
    the word after each such flag, or of all the words there (up to the schema's `maxItems`)."""
    ask: bool = True
    """False: when it has a default or is optional, do not prompt for it."""
    may_be_empty: bool = False
    """An empty text is a value, and does not mean "left out"."""
    gate: bool | None = False
    """True for a confirm that decides whether the run starts: No stops it. None: it is mentioned
    and does not say, which is an error unless a step reads it."""
    schema: Mapping[str, JSON] | None = None
    """JSON Schema to publish in place of the type's own."""
    line: int = 0
    """Its line in the skill's file."""

    @property
    def needs_value(self) -> bool:
        """Whether a run is refused when nobody supplies it."""
        return self.required and self.default is None and not self.default_command

    @property
    def is_computed(self) -> bool:
        """Whether a command gives its default or its choices."""
        return bool(self.default_command or self.choices_command)


@record
class Skill:
    """A skill, or one of its actions with all that it inherits filled in."""

    ref: str
    """How a user names it: `deploy`, `task:add`, `docs:guides:intro`."""
    scope: Scope
    """Where it was found."""
    path: Path
    """The file that defines it."""
    mode: str
    """The name of the executor that plans it."""
    description: str = ""
    """What it does, in one line."""
    inputs: Sequence[Input] = ()
    """The values that it asks for, in order."""
    actions: Mapping[str, Skill] = field(default_factory=dict)
    """A skill that has actions is not run itself. The mapping may load them on demand."""
    inputs_select_action: bool = False
    """Its own inputs can choose any of its actions, so a server may offer it as one tool."""
    body: str = ""
    """The Markdown below the frontmatter, or an action's section."""
    body_line: int = 1
    """The first line of `body` in the file."""
    preamble: str = ""
    """For an action: the text that is above the first action."""
    preamble_line: int = 1
    """The first line of `preamble` in the file."""
    syntax: str = ""
    """The template syntax of its texts. Empty: they contain no variables."""
    arguments: Literal["none", "text", "words", "verbatim"] = "none"
    """Whether it takes free arguments: after taskp's flags, as `text` for a prompt or as `words`
    for scripts, or `verbatim` all of them."""
    settings: Mapping[str, JSON] = field(default_factory=dict)
    """Frontmatter keys that plugins own, validated, and whatever its source tells its executor."""
    lines: Mapping[str, int] = field(default_factory=dict)
    """The line of each setting, by dotted path: `hooks.before.0`."""
    problems: Sequence[Problem] = ()
    """Found while reading it. With an error among them the skill does not run."""
    claim: Claim | None = None
    """What the user must trust before it runs, if it may be a stranger's."""

    @property
    def name(self) -> str:
        """The skill's name, without any action."""
        return self.ref.partition(":")[0]

    @property
    def action(self) -> str:
        """The action's name, or empty."""
        return self.ref.partition(":")[2]

    def place(self, setting: str = "") -> Place:
        """Where a setting is, or the nearest thing that contains it."""
        while setting and setting not in self.lines:
            setting = setting.rpartition(".")[0]
        return Place(str(self.path), self.lines.get(setting, 0))

    def leaves(self) -> Iterator[Skill]:
        """Everything here that runs: the skill itself, or its actions at any depth."""
        if not self.actions:
            yield self
        for action in self.actions.values():
            yield from action.leaves()


@record
class Listing:
    """What a source says of a skill before anyone asks for the whole of it."""

    name: str
    """The skill's name."""
    scope: Scope
    """Where it was found."""
    path: Path
    """The file that defines it."""
    load: Callable[[bool], Skill]
    """Read it. Only when the argument is true (a real run) may this start a process."""
    explore: Callable[[], Skill] | None = None
    """What `taskp show` calls in place of `load`. It may start a process that the user trusts."""
    description: str = ""
    """One line for `taskp list`."""
    actions: Mapping[str, str] = field(default_factory=dict)
    """Each action's description, by name."""
    error: str | None = None
    """Why it cannot run, if it is broken."""
