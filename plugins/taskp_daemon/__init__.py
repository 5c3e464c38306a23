"""A background process that keeps other plugins' services warm between runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from taskp import Command, ConfigKey, Frontend, ServiceHost, Workspace, hookimpl, hookspec, lazy

if TYPE_CHECKING:
    from taskp.process import Cancel

LogLevel = Literal["debug", "info", "warning", "error"]


class DaemonHooks:
    """The hooks that this plugin adds."""

    @hookspec
    def taskp_daemon_probes(
        self, workspace: Workspace
    ) -> Iterable[tuple[str, Callable[[Frontend, Cancel], str]]]:
        """Name what `taskp daemon ping NAME` can try. A probe says what answered, or raises.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_daemon_probes(workspace):
            yield "index", lambda frontend, cancel: f"The index gave {count(cancel)} files"
        ```
        """
        return ()


@hookimpl
def taskp_hookspecs() -> Iterator[object]:
    yield DaemonHooks


@hookimpl
def taskp_services() -> Iterator[ServiceHost]:
    yield ServiceHost(name="daemon", open=lazy("taskp_daemon.client:open_session"))


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="daemon",
        help="Control the daemon that keeps connections warm.",
        command=lazy("taskp_daemon.command:daemon"),
        group="Setup",
    )


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    for name, default, description in (
        ("idle_seconds", 900, "The daemon exits when no run has used it for this long."),
        ("connection_seconds", 300, "The daemon closes a connection that is unused for this long."),
    ):
        yield ConfigKey(
            name=f"daemon.{name}",
            type=lazy("taskp.validation:Seconds"),
            default=default,
            description=description,
            example=str(default),
            user_only=True,
        )
    yield ConfigKey(
        name="daemon.log_level",
        type=LogLevel,
        default="warning",
        description="How much the daemon logs.",
        example='"info"',
        user_only=True,
    )
