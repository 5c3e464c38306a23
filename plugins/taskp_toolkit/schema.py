"""The shape of tasak.yaml. Keys that TASAK accepts and that mean nothing here are `Any`."""

from typing import Any, Literal, Required, TypedDict

Words = str | list[str]
Action = Literal[
    "store", "store_true", "store_false", "store_const", "count", "append", "append_const", "extend"
]


class AppsConfig(TypedDict, total=False):
    """Which apps are skills."""

    enabled_apps: Words
    isolate: bool


class PythonSettings(TypedDict, total=False):
    """How `python-plugin` scripts are found and run."""

    auto_enable_all: str
    search_paths: Words
    python_executable: str


class Plugins(TypedDict, total=False):
    """The `plugins` table."""

    python: PythonSettings


class Head(TypedDict, total=False):
    """The top-level keys that are not apps."""

    header: str
    apps_config: AppsConfig
    plugins: Plugins


class Meta(TypedDict, total=False):
    """The settings of an app of any type."""

    command: Words
    directory: str
    dir: str
    exclude: Words
    respect_include: bool
    server_url: str
    url: str
    env: dict[str, str]
    headers: dict[str, str]
    plugin_path: str
    description: str
    mode: Any
    tools: Any
    args: Any


class Param(TypedDict, total=False):
    """A flag or positional argument of a curated command."""

    name: Required[str]
    help: str
    type: Literal["str", "int", "float", "bool"]
    required: bool
    default: Words
    choices: list[str]
    action: Action
    const: str
    dest: str
    nargs: str
    metavar: Any


_Async = TypedDict("_Async", {"async": bool}, total=False)


class Backend(_Async, total=False):
    """What a curated command does, or one step of that."""

    type: Literal["cmd", "mcp", "composite", "conditional"]
    name: str
    description: str
    required: bool
    capture: str
    append: bool
    command: Words
    app: str
    tool: str
    args: dict[str, Any]
    steps: "list[Backend]"
    parallel: bool
    condition: str
    branches: "dict[str, Backend]"


class Command(TypedDict, total=False):
    """A command of a curated app."""

    name: Required[str]
    description: str
    params: list[Param]
    backend: Backend
    subcommands: "list[Command]"


class App(TypedDict, total=False):
    """One app."""

    type: Literal["cmd", "curated", "docs", "mcp", "mcp-remote", "python-plugin"]
    name: str
    description: str
    meta: Meta
    command: Words
    commands: list[str | Command]
    config: str
    plugin_path: str
    python_executable: str
    requires_auth: Any
    auth: Any
